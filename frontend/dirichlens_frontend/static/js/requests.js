/** Requests to the server, which may sit under a path prefix. */

/** A refusal, or a failure to reach the server. */
export class Problem extends Error {
  /** @param {string} message @param {any} [body] the RFC 9457 document */
  constructor(message, body = {}) {
    super(message);
    this.body = body;
  }
}

export const UNREACHABLE = "The server cannot be reached.";

/** With this header, a refusal names settings by their labels. @type {[string, string]} */
export const FROM_A_PAGE = ["Dirichlens-Page", "1"];

/** @param {string} path from the application's root */
export const url = (path) => (document.documentElement.dataset.root ?? "") + path;

/** @param {Response} response */
export async function problemOf(response) {
  const body = await response.json().catch(() => ({}));
  return new Problem(body.detail ?? body.title ?? `The server answered ${response.status}.`, body);
}

/** Fetch an address that already has the prefix. @param {string} address @param {RequestInit} [options] */
export async function request(address, options) {
  const headers = new Headers(options?.headers);
  headers.set(...FROM_A_PAGE);
  const response = await fetch(address, { ...options, headers }).catch(() => {
    throw new Problem(UNREACHABLE);
  });
  if (!response.ok) throw await problemOf(response);
  return response;
}

/** @param {Response} response @returns {Promise<any>} null for "no content" */
export const contentOf = async (response) => (response.status === 204 ? null : response.json());

/** @param {string} path */
export const getJson = async (path) => contentOf(await request(url(path)));

/** @param {string} method @param {string} path @param {unknown} [body] */
export async function send(method, path, body) {
  const json =
    body === undefined ? {} : { headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  return contentOf(await request(url(path), { method, ...json }));
}
