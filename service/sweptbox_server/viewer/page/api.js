// Calls to the server. Paths are relative, so the page also works under a proxy's prefix.

const TOKEN_KEY = "sweptbox-token";
export const NO_ANSWER = "The server does not answer. Is `sweptbox serve` still running?";

/** A refusal, in the server's words. `status` is 0 if no reply came from it. */
export class Problem extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }

  /** Whether the server is away, rather than the request wrong. */
  get isOutage() {
    return this.status === 0 || this.status === 503;
  }
}

export const setToken = (token) => sessionStorage.setItem(TOKEN_KEY, token.trim());
export const hasToken = () => Boolean(sessionStorage.getItem(TOKEN_KEY));

/** A `body` that is a file or text goes as it is, and any other as JSON. `options` are those of `fetch`. */
export async function call(method, path, body, options = {}) {
  const headers = { Accept: "application/json" };
  if (hasToken()) headers.Authorization = `Bearer ${sessionStorage.getItem(TOKEN_KEY)}`;
  if (body && typeof body === "object" && !(body instanceof Blob)) body = JSON.stringify(body);
  let response, content;
  try {
    response = await fetch(`v1/${path}`, { method, headers, body, cache: "no-store", ...options });
    const isFile = response.headers.get("content-type") === "application/octet-stream";
    content = response.status === 204 ? null : await (isFile ? response.blob() : response.json());
  } catch {
    throw new Problem(0, NO_ANSWER);
  }
  if (!response.ok) throw new Problem(response.status, content.detail);
  return content;
}

export const get = (path, options) => call("GET", path, undefined, options);
