// Calls to the server, with the page's token.

const KEY = "tersely-token";
/** The server answers a call for news within two seconds, so after this long it has hung. */
const NEWS_TIMEOUT_MS = 8000;
/** The first search of a long log takes a while. */
const TIMEOUT_MS = 60_000;

/** Only pages of this origin hear it, and nothing on it is stored. */
const tabs = new BroadcastChannel(KEY);

/** Moves a token from the address to this tab's storage, so that the address can be shown and shared. Says whether there was one. */
export function takeToken() {
  const token = /^#token=(\w+)$/.exec(location.hash)?.[1];
  if (!token) return false;
  sessionStorage.setItem(KEY, token);
  history.replaceState(null, "", "#/threads");
  return true;
}

/** Lets a link that opens in a new tab use the token of the tab that it came from. */
export function shareToken(onToken) {
  tabs.addEventListener("message", ({ data: { token } }) => {
    const own = sessionStorage.getItem(KEY);
    // oxlint-disable-next-line unicorn/require-post-message-target-origin -- a channel has no target
    if (!token && own) tabs.postMessage({ token: own });
    if (token && !own) {
      sessionStorage.setItem(KEY, token);
      onToken();
    }
  });
  // oxlint-disable-next-line unicorn/require-post-message-target-origin -- a channel has no target
  if (!sessionStorage.getItem(KEY)) tabs.postMessage({});
}

export class Refused extends Error {
  constructor(status, { message, hint }) {
    super(hint ? `${message}; ${hint}` : message);
    this.isLocked = status === 401 || status === 403;
  }
}

export async function call(route, params = {}, body = undefined) {
  const query = new URLSearchParams(Object.entries(params).filter(([, value]) => value !== undefined));
  const token = sessionStorage.getItem(KEY);
  const request = { headers: { Authorization: `Bearer ${token}` }, signal: AbortSignal.timeout(route === "news" ? NEWS_TIMEOUT_MS : TIMEOUT_MS) };
  const response = await fetch(`page/${route}?${query}`, body === undefined ? request : { ...request, method: "POST", body });
  const answer = await response.json();
  // Another tab may have handed over a token meanwhile.
  if (response.status === 401 && token !== sessionStorage.getItem(KEY)) return call(route, params, body);
  if (!response.ok) throw new Refused(response.status, answer.error);
  return answer;
}

/** A `call` that gives nothing once a later one has begun, so that a slow answer never replaces a newer one. */
export function latestOnly() {
  let calls = 0;
  return async (...request) => {
    const own = ++calls;
    const answer = await call(...request);
    return own === calls ? answer : undefined;
  };
}

/** What the latest news said of the server. */
export const server = { bus: "", isBusNamed: false, mayWrite: false };

/** A command as it must be typed to reach this server's bus. */
export function command(words) {
  if (!server.isBusNamed) return `tersely ${words}`;
  const location = /^[\w/.:-]+$/.test(server.bus) ? server.bus : `'${server.bus.replaceAll("'", "'\\''")}'`;
  return `tersely ${words} --bus ${location}`;
}
