// Building blocks. Every string becomes a text node, so no message can bring markup into the page.

export function h(tag, attributes, ...children) {
  const [name, ...classes] = tag.split('.');
  const node = document.createElement(name);
  if (classes.length) node.className = classes.join(' ');
  for (const [key, value] of Object.entries(attributes ?? {})) {
    if (key.startsWith('on')) node[key] = value;
    else if (value !== false && value != null) node.setAttribute(key, value === true ? '' : value);
  }
  node.append(...present(children));
  return node;
}

const present = children => children.flat(Infinity).filter(child => child != null && child !== false && child !== '');

// Replaces the content, and leaves the keyboard on the control that it was on.
export function paint(node, ...children) {
  const key = node.contains(document.activeElement) ? document.activeElement.dataset.key : null;
  node.replaceChildren(...present(children));
  if (key) [...node.querySelectorAll('[data-key]')].find(other => other.dataset.key === key)?.focus({ preventScroll: true });
}

// For what a poll keeps up to date. Elements are changed in place, so a click, a selection or a scroll survives a poll.
export const painter = (node, render) => data => patch(node, h('div', null, render(data)));

function patch(node, model) {
  const kind = child => `${child.nodeName} ${child.dataset?.key}`;
  const spare = Map.groupBy(node.childNodes, kind);
  const children = [...model.childNodes].map(wanted => {
    const kept = spare.get(kind(wanted))?.shift();
    if (kept instanceof Element) {
      copyAttributes(kept, wanted);
      patch(kept, wanted);
    } else if (kept && kept.data !== wanted.data) {
      kept.data = wanted.data;
    }
    return kept ?? wanted;
  });
  spare.forEach(unused => unused.forEach(child => child.remove()));
  children.forEach((child, index) => node.childNodes[index] === child || node.insertBefore(child, node.childNodes[index] ?? null));
}

function copyAttributes(node, model) {
  for (const name of new Set([...node.getAttributeNames(), ...model.getAttributeNames()])) {
    const value = model.getAttribute(name);
    if (value === node.getAttribute(name)) continue;
    // The content security policy forbids setting this one as an attribute.
    if (name === 'style') node.style.cssText = model.style.cssText;
    else if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  node.onclick = model.onclick;
}

export const button = (label, onclick, kind = '', attributes = {}) =>
  h(kind ? `button.${kind}` : 'button', { type: 'button', onclick, 'data-key': label, ...attributes }, label);
export const link = (href, ...children) => h('a', { href, 'data-key': href }, children);
export const badge = (text, tone) => h(tone ? `span.badge.${tone}` : 'span.badge', null, text);
export const notice = (text, tone = 'warn') => h(`p.notice.${tone}`, { role: tone === 'bad' ? 'alert' : null }, text);
export const card = (title, ...children) => h('section.card', null, title && h('h2', null, title), children);
export const empty = text => h('p.empty', null, text);
export const working = text => h('p.reading', { role: 'status' }, h('progress', { 'aria-label': text }), text);
export const field = (label, attributes, hint) =>
  h('label.field', null, h('span', null, label), h('input', attributes), hint && h('small.muted', null, hint));

export const number = value => value?.toLocaleString('en') ?? 'unknown';
export const count = (value, one, many = `${one}s`) => `${number(value)} ${value === 1 ? one : many}`;
export const simpleName = type => type.slice(Math.max(type.lastIndexOf('.'), type.lastIndexOf('$')) + 1);
export const sleep = millis => new Promise(resolve => setTimeout(resolve, millis));

export function clock(iso) {
  const date = new Date(iso);
  const now = new Date();
  const day = date.toDateString() === now.toDateString() ? {} : { month: 'short', day: 'numeric', year: date.getFullYear() === now.getFullYear() ? undefined : 'numeric' };
  return date.toLocaleString('en', { ...day, hour: '2-digit', minute: '2-digit', second: '2-digit', hourCycle: 'h23' });
}

export const time = iso => (iso ? h('time', { datetime: iso, title: iso }, clock(iso)) : h('span.muted', null, 'unknown'));

// A column is [heading, cell, class]. A table that is painted again and again names its rows by keyOf.
export function table(label, columns, rows, keyOf) {
  // A phone shows no row of headings, and puts each cell's label before it.
  const cell = (tag, kind, content, heading) => h(kind ? `${tag}.${kind}` : tag, { 'data-label': typeof heading === 'string' && heading }, content);
  return h('div.scroll', null, h('table', { 'aria-label': label },
    h('thead', null, h('tr', null, columns.map(([heading, , kind]) => cell('th', kind, heading)))),
    h('tbody', null, rows.map(row => h('tr', { 'data-key': keyOf?.(row) }, columns.map(([heading, render, kind]) => cell('td', kind, render(row), heading)))))));
}

export const facts = entries => h('dl.facts', null,
  entries.filter(([, value]) => value != null && value !== '').map(([name, value]) => [h('dt', null, name), h('dd', null, value)]));

export const localTime = iso => {
  const date = new Date(iso ?? NaN);
  return isNaN(date) ? '' : new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
};
export const isoTime = local => local && new Date(local).toISOString();
export const timeFields = ({ from, to }) => [
  field('From', { type: 'datetime-local', name: 'from', step: 1, value: localTime(from) }),
  field('Until', { type: 'datetime-local', name: 'to', step: 1, value: localTime(to) }),
];

export const searchForm = (onSearch, ...children) => h('form.filters', { role: 'search', onsubmit: event => {
  event.preventDefault();
  onSearch(Object.fromEntries([...new FormData(event.target)].map(([name, value]) => [name, value.trim()])));
} }, children);

export function pager(here, current, next, [firstLabel, nextLabel] = ['First page', 'Next page']) {
  const to = (label, page) => h('a.button', { href: here({ page }), 'data-key': label }, label);
  return h('div.actions', null, current && to(firstLabel, null), next && to(nextLabel, next));
}

const LEAST_BARS = 30;

export function chart(steps) {
  if (!steps.length) return empty('These messages do not say when they failed.');
  const [start, millis] = [Date.parse(steps[0].from), Date.parse(steps[0].to) - Date.parse(steps[0].from)];
  const missing = Math.max(0, LEAST_BARS - steps.length);
  steps = [...Array.from({ length: missing }, (_, index) => ({ from: start - (missing - index) * millis, count: 0 })), ...steps];
  const most = Math.max(...steps.map(step => step.count));
  const [from, to] = [clock(steps[0].from), clock(steps.at(-1).to)];
  const seconds = millis / 1000;
  const [size, unit] = [[86400, 'd'], [3600, 'h'], [60, 'min'], [1, 's']].find(([size]) => seconds % size === 0);
  const peak = `peak ${number(most)} in ${seconds / size} ${unit}`;
  const bars = steps.map(step => {
    const bar = h('span', { title: `${clock(step.from)}: ${number(step.count)}` });
    bar.style.height = step.count ? `max(2px, ${(100 * step.count) / most}%)` : '0';
    return bar;
  });
  return h('figure.chart', null,
    h('div.bars', { role: 'img', 'aria-label': `From ${from} to ${to}, ${peak}` }, bars),
    h('figcaption', null, h('span', null, from), h('span', null, peak), h('span', null, to)));
}

let toastTimer;

export function toast(text) {
  const node = document.getElementById('toast');
  node.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => node.replaceChildren(), 5000);
}

// Asks in a dialog. It stays open, with the reason, if the chosen action fails. A choice is [label, action, class].
// The action gets the form's values, a way to say what it is doing, and a way to see whether the user has cancelled.
export function ask(title, content, ...choices) {
  const status = h('div');
  const form = h('form', { onsubmit: event => submit(event) }, h('h2', { id: 'question' }, title), content, status,
    h('div.actions.reversed', null,
      choices.map(([label, , kind], index) => h(kind ? `button.${kind}` : 'button', { value: index }, label)),
      button('Cancel', () => dialog.close(), '', { autofocus: choices[0][2] === 'danger' })));
  const dialog = h('dialog', { 'aria-labelledby': 'question', onclose: () => dialog.remove() }, form);
  const say = painter(status, working);
  let busy = false;
  async function submit(event) {
    event.preventDefault();
    if (busy) return;
    busy = true;
    say('Working…');
    try {
      await choices[event.submitter.value][1](Object.fromEntries(new FormData(form)), { say, isOpen: () => dialog.open });
      dialog.close();
    } catch (error) {
      if (dialog.open) paint(status, notice(error.message, 'bad'));
      else toast(error.message);
    }
    busy = false;
  }
  document.body.append(dialog);
  dialog.showModal();
}
