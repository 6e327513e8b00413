// Calls to the application, and the addresses of the console's own pages.

export const session = {};

export async function loadSession() {
  Object.assign(session, await get(new URL('session', import.meta.url)));
}

export function query(parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value != null && value !== '');
  return given.length ? `?${new URLSearchParams(given)}` : '';
}

// The queue goes in a parameter, as servers refuse a slash or a semicolon in a path.
export const address = (queue, path = '', parameters = {}) => `${session.deadletters}/-${path}${query({ queue, ...parameters })}`;
export const page = (name, parameters = {}) => `#/${name}${query(parameters)}`;

export async function get(url) {
  return answer(await send(url, { headers: { Accept: 'application/json' } }));
}

export async function post(url, body, type = 'application/json') {
  // A token can go stale while the page is open.
  await loadSession();
  const attempt = token => send(url, { method: 'POST', body, headers: { 'Content-Type': type, ...(token && { [session.csrf.header]: token }) } });
  const response = await attempt(session.csrf.token);
  // Spring Security's set-up for single-page applications takes only the value of its cookie.
  const cookie = document.cookie.match(/(?:^|; )XSRF-TOKEN=([^;]+)/)?.[1];
  return answer(response.status === 403 && session.csrf.token && cookie ? await attempt(cookie) : response);
}

export const act = (queue, request) => post(address(queue), JSON.stringify(request));

async function send(url, options) {
  try {
    return await fetch(url, options);
  } catch {
    throw new Error('The application does not answer.');
  }
}

async function answer(response) {
  const body = await response.json().catch(() => null);
  if (response.ok && body) return body;
  const signedOut = response.status === 401 || response.redirected;
  throw new Error(signedOut ? 'You are signed out. Reload the page to sign in.'
    : body?.message ?? body?.explanation ?? body?.error ?? `The application answered ${response.status}.`);
}
