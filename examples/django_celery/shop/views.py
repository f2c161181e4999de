from django.contrib.auth.decorators import login_required
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from shop.models import Customer
from shop.reports import ReportForm


@login_required
def account(request):
    customer, _ = Customer.objects.get_or_create(user=request.user)
    form = ReportForm(request.POST or {"report_cron": customer.report_cron, "zone": customer.zone}, instance=customer)
    if form.is_valid() and "save" in request.POST:
        customer.save(update_fields=form.Meta.fields)
        return redirect("account")
    upcoming = [f"{each:%a %d %b %Y, %H:%M %Z}" for each in form.timing.next(3)] if form.timing else []
    return render(request, "account.html", {"customer": customer, "form": form, "upcoming": upcoming})


@require_POST
@login_required
def trial(request, action):
    action(Customer.objects.get_or_create(user=request.user)[0].pk)
    return redirect("account")
