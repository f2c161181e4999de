from django.contrib.auth.views import LoginView
from django.urls import path

from shop import trials, views

urlpatterns = [
    path("", views.account, name="account"),
    path("trial/start", views.trial, {"action": trials.start}),
    path("trial/extend", views.trial, {"action": trials.extend}),
    path("trial/cancel", views.trial, {"action": trials.cancel}),
    path("login", LoginView.as_view(), name="login"),
]
