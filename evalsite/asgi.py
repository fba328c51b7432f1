import os

import django
from channels.routing import ProtocolTypeRouter, URLRouter

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "evalsite.settings")
django.setup(set_prefix=False)

from evalsite.background import lifespan  # noqa: E402 (models need Django set up)
from evalsite.gate import Gate  # noqa: E402
from evalsite.pages import Pages  # noqa: E402
from evalsite.static_files import StaticFiles  # noqa: E402
from surveys.urls import socket_patterns  # noqa: E402

pages = StaticFiles(Pages())
gate = Gate(ProtocolTypeRouter({"http": pages, "websocket": URLRouter(socket_patterns)}))
application = ProtocolTypeRouter({"http": gate, "websocket": gate, "lifespan": lifespan})
