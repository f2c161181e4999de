from django.db import models


class Invoice(models.Model):
    day = models.DateField(unique=True)
    sent = models.BooleanField(default=False)
