// Calls to the server, with the read-only token.

const KEY = "tersely-token";

/** Moves a token from the address to this tab's storage, so that the address can be shown and shared. */
export function takeToken() {
  const token = /^#token=(\w+)$/.exec(location.hash)?.[1];
  if (!token) return;
  sessionStorage.setItem(KEY, token);
  history.replaceState(null, "", "#/threads");
}

export class Refused extends Error {
  constructor(status, { message, hint }) {
    super(hint ? `${message}; ${hint}` : message);
    this.isLocked = status === 401 || status === 403;
  }
}

export async function call(route, params = {}, body = undefined) {
  const query = new URLSearchParams(Object.entries(params).filter(([, value]) => value !== undefined));
  const headers = { Authorization: `Bearer ${sessionStorage.getItem(KEY)}` };
  const response = await fetch(`page/${route}?${query}`, body === undefined ? { headers } : { method: "POST", headers, body });
  const answer = await response.json();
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
