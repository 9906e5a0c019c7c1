from django.contrib import admin
from django.urls import path
from django.views.generic import RedirectView

from memory_project.signin import sign_in

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index"), name="home"),
    path("admin/", admin.site.urls),
    path("signin/<token>/", sign_in, name="signin"),
]
