// The keys of one queue whose messages wait, as its active instance has them now.
import { releaseKey } from './actions.js';
import { address, get, page, session } from './api.js';
import { badge, button, card, count, empty, field, h, link, notice, number, paint, painter, searchForm, table, time, working } from './dom.js';
import { KEYS, queueHeading } from './queue.js';

const UNITS = [[86400, 'd'], [3600, 'h'], [60, 'min']];

function age(since) {
  const seconds = Math.max(0, (Date.now() - Date.parse(since)) / 1000);
  const [size, unit] = UNITS.find(([size]) => seconds >= 2 * size) ?? [1, 's'];
  return h('time', { datetime: since, title: since }, `${Math.floor(seconds / size)} ${unit}`);
}

export function keysPage(view, { queue, q }) {
  const results = h('div.page', null, working('Asking the active instance…'));
  view.title(queue);
  paint(view.root, queueHeading(queue, KEYS),
    searchForm(values => view.go(page('keys', { queue, q: values.q })),
      field('Key', { type: 'search', name: 'q', value: q, placeholder: 'Any part of a key' }), h('button', null, 'Search')),
    results);
  const show = painter(results, found => findings(queue, q, found));
  view.every(2000, async () => show(await get(address(queue, '/keys', { q }))));
}

function findings(queue, q, { blocked, waiting, total, keys, problem }) {
  if (blocked == null) return [h('h2', { id: 'total' }, 'The blocked keys are unknown'), notice(`${problem}.`)];
  return [
    h('div.heading', null,
      h('h2', { id: 'total' }, `${count(blocked, 'blocked key')}, with ${count(waiting, 'waiting message')}`),
      q && link(page('keys', { queue }), 'Show all')),
    card(null, total === 0 ? empty(q ? 'No blocked key matches this search.' : 'No key is blocked.') : [
      h('h3', null, keys.length < total ? `The ${number(keys.length)} deepest of ${number(total)}` : 'Deepest first'),
      keyTable(queue, keys),
    ]),
  ];
}

const isWaiting = ({ heldFor, due }) => heldFor != null || due != null;

const state = (queue, { heldFor, due }) => h('div.line', null,
  heldFor != null ? [badge('Held', 'bad'), h('a.clip.id', { href: page('message', { queue, id: heldFor }), title: heldFor }, `for ${heldFor}`)]
    : due ? [badge('Waiting retry', 'warn'), time(due)] : badge('Catching up', 'info'));

const keyTable = (queue, keys) => table('Blocked keys', [
  ['Key', one => h('code.clip.id', { title: one.key }, one.key)],
  ['Messages', one => number(one.depth), 'figure'],
  ['Blocked for', one => age(one.since), 'figure'],
  ['State', one => state(queue, one)],
  ['Cause', one => h('span.wrap', null, one.cause), 'wide'],
  [h('span.hidden', null, 'Actions'), one => !session.readOnly && isWaiting(one)
    && button('Release…', () => releaseKey(queue, one), 'small', { 'aria-label': `Release ${one.key}` })],
], keys, one => one.ref);
