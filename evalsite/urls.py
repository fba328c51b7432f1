from django.urls import include, path
from django.views.generic import RedirectView

urlpatterns = [
    path("", include("evalsite.health")),
    path("", RedirectView.as_view(pattern_name="console:studies"), name="front"),
    path("console/", include("evalsite.console.urls")),
    path("", include("surveys.urls")),
]
