"""What a browser with an empty cache asks of a site, at little cost to the cores that it shares."""

import asyncio
import html
import re
import time

import aiohttp
from yarl import URL

LINKED = re.compile(r'(?:src|href)="(/static/[^"]+)"')
IMPORTED = re.compile(r'(?:from|import) "(\./[^"]+)"')
SOCKET = re.compile(r'data-socket="([^"]+)"|(/live\?[^"\']+)')  # Ours, or oTree's.
STEP = re.compile(r'name="step" value="([^"]+)"')
RADIO = re.compile(r'type="radio" name="([^"]+)" value="([^"]+)"')


class Visitor:
    def __init__(self, site):
        self.site, self.cached, self.page_seconds, self.was_in_line = URL(site), set(), [], False
        self.http = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=6),
            cookie_jar=aiohttp.CookieJar(unsafe=True),
            headers={"Accept": "text/html"},
            timeout=aiohttp.ClientTimeout(total=600),
        )

    async def load(self, url, form=None):
        """A page with its redirects and its files, timed as one."""
        started = time.perf_counter()
        while True:
            async with self.http.request("POST" if form else "GET", url, data=form) as response:
                self.url, self.page = response.url, await response.text()
            await asyncio.gather(*(self._fetch(path) for path in LINKED.findall(self.page)))
            if "Refresh" not in response.headers:
                break
            self.was_in_line = True
            url = self.site.join(URL(response.headers["Refresh"].partition("url=")[2]))
        assert response.status == 200, (response.status, self.page)
        if 'id="sockets-blocked"' in self.page:  # The consent page tries a socket.
            async with self._socket("/join/ping/") as socket:
                await socket.receive()
        self.page_seconds.append(time.perf_counter() - started)

    async def _fetch(self, path):
        if path in self.cached:
            return
        self.cached.add(path)
        async with self.http.get(self.site.join(URL(path))) as response:
            assert response.status == 200, path
            body = await response.read()
        if path.endswith(".js") and not path.endswith(".min.js"):
            names = IMPORTED.findall(body.decode())
            await asyncio.gather(*(self._fetch(URL(path).join(URL(name)).path) for name in names))

    @property
    def step(self):
        found = STEP.search(self.page)
        return found[1] if found else ""

    async def send_form(self):
        """Agree, and take the last option of each question."""
        step = self.step
        if step.startswith("waiting"):
            await asyncio.sleep(1.5)
        await self.load(self.url, {"step": step, "consent": "yes"} | dict(RADIO.findall(self.page)))
        assert self.step != step or step.startswith("waiting"), self.page

    async def reach_chat(self, link):
        """The chat's socket, once it has sent the chat's state."""
        await self.load(link)
        while not (found := SOCKET.search(self.page)):
            assert self.step, self.page
            await self.send_form()
        socket = await self._socket(html.unescape(found[1] or found[2]))
        if found[2]:
            await socket.send_json({})
        await socket.receive_str()
        return socket

    def _socket(self, path):
        return self.http.ws_connect(self.site.join(URL(path)), origin=str(self.site))


async def say(socket, position, text="hello there friend"):
    """The seconds until the whole reply has come."""
    started = time.perf_counter()
    await socket.send_json({"type": "say", "position": position, "text": text})
    while len((await socket.receive_json()).get("messages", ())) < position + 2:
        pass
    return time.perf_counter() - started
