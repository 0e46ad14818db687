from django.urls import path

from .participation import views
from .participation.api import views as api

urlpatterns = [
    path("s/<slug:slug>/", views.study, name="study"),
    path("s/<slug:slug>/<slug:recruitment>/", views.study, name="study"),
    path("station/<slug:key>/", views.station, name="station"),
    path("api/studies/<slug:study>/arrivals/", api.Arrivals.as_view()),
    path("api/studies/<slug:study>/enrolments/", api.Enrolments.as_view()),
    path("api/participation/windows/", api.Windows.as_view()),
    path("api/participation/records/", api.Records.as_view()),
    path("api/participation/progress/", api.Progress.as_view()),
    path("api/participation/pool/", api.Pool.as_view()),
    path("api/participation/finish/", api.Finish.as_view()),
    path("api/participation/withdrawal/", api.Withdrawal.as_view()),
    path("api/participation/bundles/<slug:name>/", api.Bundles.as_view()),
]
