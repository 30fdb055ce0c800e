// Calls to the server. Paths are relative, so the page also works under a proxy's prefix.

const TOKEN_KEY = "sweptbox-token";

/** A refusal, in the server's words. `status` is 0 if no reply came. */
export class Problem extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export const setToken = (token) => sessionStorage.setItem(TOKEN_KEY, token.trim());
export const hasToken = () => Boolean(sessionStorage.getItem(TOKEN_KEY));

/** A `body` that is a file or text goes as it is, and any other as JSON. */
export async function call(method, path, body) {
  const headers = { Accept: "application/json" };
  if (hasToken()) headers.Authorization = `Bearer ${sessionStorage.getItem(TOKEN_KEY)}`;
  if (body && typeof body === "object" && !(body instanceof Blob)) body = JSON.stringify(body);
  let response, content;
  try {
    response = await fetch(`v1/${path}`, { method, headers, body, cache: "no-store" });
    content = response.status === 204 ? null : await response.json();
  } catch {
    throw new Problem(response?.status ?? 0, "The server does not answer. Is `sweptbox serve` still running?");
  }
  if (!response.ok) throw new Problem(response.status, content.detail);
  return content;
}

export const get = (path) => call("GET", path);
