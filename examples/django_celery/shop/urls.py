from django.contrib.auth.views import LoginView
from django.urls import path

from shop import views

urlpatterns = [
    path("", views.account, name="account"),
    path("login", LoginView.as_view(), name="login"),
]
