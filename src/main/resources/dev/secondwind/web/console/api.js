// Calls to the application, and the addresses of the console's own pages.

export const session = {};

const SIGNED_OUT = 'You are signed out. Reload the page to sign in.';

async function loadSession() {
  Object.assign(session, await get(new URL('session', import.meta.url)));
}

// Sets session.readOnly to why this user can change nothing, if so. Only a POST can tell what Spring Security allows.
export async function openSession() {
  await loadSession();
  if (!session.writable) {
    session.readOnly = 'Changes need the access "unrestricted" on the deadletters and secondwind endpoints, or --write for bin/console.';
  } else if (session.deadletters) {
    session.readOnly = await post(address(null, '/access'), '{}').then(() => null, error => error.message);
  }
}

export const given = parameters => Object.fromEntries(Object.entries(parameters).filter(([, value]) => value != null && value !== ''));

export function query(parameters) {
  const text = new URLSearchParams(given(parameters)).toString();
  return text && `?${text}`;
}

// The queue goes in a parameter, as servers refuse a slash or a semicolon in a path.
export const address = (queue, path = '', parameters = {}) => `${session.deadletters}/-${path}${query({ queue, ...parameters })}`;
export const page = (name, parameters = {}) => `#/${name}${query(parameters)}`;

export const get = async url => json(await send(url));
export const post = async (url, body, type) => json(await sendWithToken(url, body, type));
export const act = (queue, request) => post(address(queue), JSON.stringify(request));

// Fetched first, as a plain link would save a login page or an error under the export's name. With a request, it is a POST.
export async function download(url, request) {
  const response = await (request ? sendWithToken(url, JSON.stringify(request)) : send(url));
  const name = response.headers.get('Content-Disposition')?.match(/filename="([^"]+)"/)?.[1];
  if (!response.ok || !name) throw await refusal(response);
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  return name;
}

async function sendWithToken(url, body, type = 'application/json') {
  // A token can go stale while the page is open.
  await loadSession();
  const { header, token } = session.csrf;
  const attempt = value => send(url, { method: 'POST', body }, { 'Content-Type': type, ...(value && { [header]: value }) });
  const response = await attempt(token);
  // Spring Security's set-up for single-page applications takes only the value of its cookie.
  const cookie = document.cookie.match(/(?:^|; )XSRF-TOKEN=([^;]+)/)?.[1];
  return [0, 401, 403].includes(response.status) && token && cookie ? attempt(cookie) : response;
}

async function send(url, options = {}, headers = {}) {
  try {
    // The application redirects these only to a login, which may be on another origin.
    const response = await fetch(url, { ...options, redirect: 'manual', headers: { Accept: 'application/json', ...headers } });
    return Object.assign(response, { method: options.method ?? 'GET' });
  } catch {
    throw new Error('The application does not answer.');
  }
}

const isJson = response => /json/.test(response.headers.get('Content-Type'));

async function json(response) {
  if (response.ok && isJson(response)) return response.json();
  throw await refusal(response);
}

async function refusal(response) {
  const { status } = response;
  const body = await response.json().catch(() => null);
  // Spring Boot's own error page has a timestamp, and at best says "Forbidden".
  const reason = body && !body.timestamp && (body.message ?? body.explanation ?? body.error);
  const signedOut = status === 401 || response.type === 'opaqueredirect' || response.ok;
  const text = signedOut ? SIGNED_OUT : reason || (status === 403 ? missingPermission(response) : `The application answered ${status}.`);
  return Object.assign(new Error(text), { status });
}

function missingPermission({ method, url }) {
  const path = new URL(url).pathname.replace(/\/-(\/.*)?$/, '');
  const token = method === 'POST' && session.csrf.token ? ', and a CSRF token that every instance accepts' : '';
  return `${session.user || 'This user'} may not ${method === 'POST' ? 'change anything' : 'see this'}. That needs a role that may ${method} ${path}${token}.`;
}
