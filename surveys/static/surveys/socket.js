// A WebSocket that comes back by itself, also from a line that died without closing.
const REFRESH_MS = 10000;
const SILENCE_MS = 25000;
const PING = "/join/ping/";
const PING_MS = 10000;
const open = (path) => new WebSocket(`${location.origin.replace("http", "ws")}${path}`);

// True if no socket gets through although the site answers. A line that is down is another matter.
export async function socketsAreBlocked() {
  if (await socketAnswers()) return false;
  const answer = await fetch(PING, { signal: AbortSignal.timeout?.(PING_MS) }).catch(() => null);
  return Boolean(answer?.ok) && !(await socketAnswers());
}

function socketAnswers() {
  return new Promise((resolve) => {
    Object.assign(open(PING), { onmessage: () => resolve(true), onclose: () => resolve(false) });
    setTimeout(resolve, PING_MS, false);
  }).catch(() => false);
}

export function keepConnected(path, { onFrame, onOpen, onLost }) {
  let socket, heardAt;
  let failures = 0;

  function connect() {
    socket = open(path);
    heardAt = performance.now();
    socket.onopen = onOpen;
    socket.onclose = reconnect;
    socket.onmessage = (event) => {
      failures = 0;
      heardAt = performance.now();
      onFrame(JSON.parse(event.data));
    };
  }

  function reconnect() {
    socket.onclose = socket.onmessage = null;
    socket.close();
    heardAt = Infinity;
    onLost(failures);
    setTimeout(connect, Math.min(250 * 2 ** failures++, 4000) * (0.5 + Math.random()));
  }

  function send(frame) {
    if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(frame));
  }

  connect();
  setInterval(() => {
    const silence = performance.now() - heardAt;
    if (silence > SILENCE_MS) reconnect();
    else if (silence > REFRESH_MS / 2) send({ type: "refresh" });
  }, REFRESH_MS);
  return send;
}
