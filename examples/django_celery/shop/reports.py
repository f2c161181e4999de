from datetime import timedelta

from django import forms

import schedtui
from shop.models import Customer, Report


class ReportForm(forms.ModelForm):
    timing = None  # Once the form is valid, unless the customer wants no report.

    class Meta:
        model = Customer
        fields = ("report_cron", "zone")

    def clean(self):
        if self.errors or not self.cleaned_data["report_cron"]:
            return
        try:
            timing = schedtui.preview(self.cleaned_data["report_cron"], timezone=self.cleaned_data["zone"])
        except schedtui.BadInput as error:
            raise forms.ValidationError(str(error)) from None
        if timing.shortest_gap < timedelta(hours=1):
            raise forms.ValidationError(f"Reports must be an hour apart, and that is {timing.words}.")
        self.timing = timing


def write_report(customer_id: int, run: schedtui.Run) -> None:
    Report.objects.get_or_create(customer_id=customer_id, due_at=run.scheduled_for)
