// Requests to the service. The key is kept for this tab only, until it closes.

const KEY = "hyperbundle-admin-key";
const changes = new EventTarget();

export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const onKeyChange = (listener) => changes.addEventListener("change", listener);

export async function signIn(key) {
  await send("GET", "admin/jobs?limit=1", key, {});
  sessionStorage.setItem(KEY, key);
  changes.dispatchEvent(new Event("change"));
}

export function forgetKey() {
  sessionStorage.removeItem(KEY);
  changes.dispatchEvent(new Event("change"));
}

/** `path` is relative, so the service may sit under a proxy's prefix. */
export async function call(method, path, { query, ...options } = {}) {
  const url = query ? `${path}?${new URLSearchParams(query)}` : path;
  try {
    return await send(method, url, sessionStorage.getItem(KEY), options);
  } catch (error) {
    if (error.status === 401) forgetKey(); // it has been revoked
    throw error;
  }
}

async function send(method, url, key, { body, signal }) {
  const headers = { Authorization: `Bearer ${key}`, "Content-Type": "application/json" };
  const request = { method, headers, signal, body: JSON.stringify(body), cache: "no-store" };
  const response = await fetch(url, request).catch(() => null);
  const answer = await response?.json().catch(() => null);
  signal?.throwIfAborted();
  if (!response) throw new ApiError(0, "the service does not answer");
  if (response.ok && answer) return answer;
  throw new ApiError(response.status, answer?.error?.message ?? `status ${response.status}`);
}
