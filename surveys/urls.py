from django.urls import path

from surveys.chat.consumer import ChatConsumer
from surveys.recruiting.ping import ping_socket
from surveys.views.join import join, ping
from surveys.views.work import work

urlpatterns = [
    path("join/ping/", ping, name="ping"),
    path("join/<key>/", join, name="join"),
    path("work/<token>/", work, name="work"),
]
socket_patterns = [
    path("join/ping/", ping_socket),  # type: ignore[arg-type]
    path("work/<token>/chat/<int:order>/", ChatConsumer.as_asgi()),
]
