from django.contrib import admin
from django.db import connection
from django.http import HttpRequest, JsonResponse
from django.urls import include, path
from django.views.generic import RedirectView
from drf_spectacular.views import SpectacularAPIView

from experiments.admin.home import home
from jobs.models import WorkerHeartbeat

from .storage.page import storage

admin.site.site_header = admin.site.site_title = "psychlab"
admin.site.index_title = "Home"
admin.site.site_url = None
admin.site.index_template = "admin/experiments/home.html"


def health(request: HttpRequest) -> JsonResponse:
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")
    return JsonResponse({"status": "ok"})


def health_of_jobs(request: HttpRequest) -> JsonResponse:
    if WorkerHeartbeat.is_recent():
        return JsonResponse({"status": "ok"})
    return JsonResponse({"status": "no worker has been seen for two minutes"}, status=503)


urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("admin/", admin.site.admin_view(home)),
    path("admin/storage/", admin.site.admin_view(storage), name="storage"),
    path("admin/", admin.site.urls),
    path("healthz", health),
    path("healthz/jobs", health_of_jobs),
    path("api/schema/", SpectacularAPIView.as_view()),
    path("", include("experiments.urls")),
]
