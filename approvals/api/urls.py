from django.urls import path

from approvals.api.routes import api

urlpatterns = [path("api/v1/", api.urls)]
