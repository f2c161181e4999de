from django.conf import settings
from django.db import models


class Invoice(models.Model):
    day = models.DateField(unique=True)
    sent = models.BooleanField(default=False)


class Customer(models.Model):
    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE)
    report_cron = models.CharField("report schedule", max_length=100, blank=True, help_text="Such as 0 9 * * mon,thu")
    zone = models.CharField("time zone", max_length=100, default="UTC")
    trial = models.CharField(max_length=10, default="unused")  # Then running, and ended or cancelled.
    trial_ends_at = models.DateTimeField(null=True)


class Report(models.Model):
    customer = models.ForeignKey(Customer, models.CASCADE)
    due_at = models.DateTimeField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=["customer", "due_at"], name="one_report_for_each_slot"),)
