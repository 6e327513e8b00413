// One queue's dead letters or waiting retries: search, failure groups, messages, and what can be done with them.
import { discard, importFile, park, replay, replayUnseen, runNow } from './actions.js';
import { address, get, page, session } from './api.js';
import { badge, button, card, chart, count, empty, field, h, link, notice, number, paint, simpleName, table, time } from './dom.js';
import { jobStrip } from './jobs.js';
import { causeName, shortFrame } from './overview.js';

const DEAD = {
  name: 'dead', path: '', label: 'Dead letters', one: 'dead letter', many: 'dead letters', when: 'Failed', attempt: 'Attempts',
  actions: [['Replay', replay, 'primary'], ['Discard', discard, '']],
};
const WAITING = {
  name: 'retries', path: '/retries', label: 'Waiting retries', one: 'waiting retry', many: 'waiting retries', when: 'Due', attempt: 'Next attempt',
  actions: [['Run now', runNow, 'primary'], ['Park', park, '']],
};
const MOST_GROUPS_SHOWN = 20;

export const deadLettersPage = (view, parameters) => queuePage(view, parameters, DEAD);
export const retriesPage = (view, parameters) => queuePage(view, parameters, WAITING);

export const localTime = iso => {
  const date = new Date(iso ?? NaN);
  return isNaN(date) ? '' : new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
};
export const isoTime = local => local && new Date(local).toISOString();
export const timeFields = ({ from, to }) => [
  field('From', { type: 'datetime-local', name: 'from', step: 1, value: localTime(from) }),
  field('Until', { type: 'datetime-local', name: 'to', step: 1, value: localTime(to) }),
];

function queuePage(view, parameters, kind) {
  const { queue, q, group, from, to } = parameters;
  const selection = Object.fromEntries(Object.entries({ q, group, from, to }).filter(([, value]) => value));
  const here = changes => page(kind.name, { queue, ...selection, ...changes });
  const results = h('div.page');
  const strip = jobStrip(view, queue, () => load());
  const context = { queue, selection, kind, here, started: strip.add, paged: Boolean(parameters.page) };
  view.title(queue);
  paint(view.root,
    h('div.heading', null, h('h1', null, queue),
      h('nav.tabs', { 'aria-label': 'Messages of this queue' }, [DEAD, WAITING].map(one =>
        h('a', { href: page(one.name, { queue }), 'aria-current': one === kind && 'page' }, one.label)))),
    h('form.filters', { role: 'search', onsubmit: search },
      field('Search', { type: 'search', name: 'q', value: q, placeholder: 'Id, key, header, exception or body' }),
      timeFields(selection), h('button', null, 'Search')),
    strip.node, results);

  function search(event) {
    event.preventDefault();
    const values = Object.fromEntries(new FormData(event.target));
    const target = here({ q: values.q.trim(), from: isoTime(values.from), to: isoTime(values.to) });
    if (location.hash === target) load();
    else location.hash = target;
  }

  let loads = 0;
  async function load() {
    const mine = ++loads;
    const [bar, label] = [h('progress', { 'aria-label': 'Messages read' }), h('span', null, 'Reading the queue…')];
    paint(results, h('p.reading', null, bar, label));
    const timer = setInterval(async () => {
      const state = (await get(session.deadletters).catch(() => null))?.queues.find(one => one.queue === queue);
      if (kind === DEAD && state?.readSoFar != null) {
        Object.assign(bar, { max: Math.max(1, state.deadLetters), value: state.readSoFar });
        label.textContent = `Read ${number(state.readSoFar)} of ${number(state.deadLetters)}`;
      }
    }, 700);
    const content = await get(address(queue, kind.path, { ...selection, page: parameters.page }))
      .then(found => findings(found, context), error => refusal(error, context));
    clearInterval(timer);
    if (mine === loads) paint(results, content);
  }
  load();
}

function refusal(error, { queue, kind, started }) {
  const unsafe = kind === DEAD && session.writable && error.message.includes('counts as a delivery');
  return [notice(error.message, 'bad'),
    unsafe && h('div', null, button('Replay all…', () => replayUnseen({ queue, selection: {}, what: 'All dead letters', started })))];
}

function findings(found, context) {
  const { queue, selection, kind, here, started } = context;
  const filtered = Object.keys(selection).length > 0;
  const cause = selection.group && found.groups[0] && causeName(found.groups[0]);
  const what = filtered ? `All ${cause ? `with ${cause} ` : ''}that this search finds` : `All ${kind.many}`;
  const scope = { queue, selection, total: found.total, what, started };
  const download = (label, format) => h('a.button', { href: address(queue, '/export', { ...selection, format }), download: true }, label);
  return [
    h('div.heading', null,
      h('h2', { id: 'total' }, count(found.total, kind.one, kind.many)),
      cause && badge(cause),
      filtered && link(page(kind.name, { queue }), 'Show all'),
      found.others > 0 && h('span.muted', null, `${number(found.others)} more there belong to other queues`),
      h('div.actions', null,
        found.total > 0 && actionButtons(kind, () => scope, ` ${number(found.total)}`),
        kind === DEAD && [
          found.total > 0 && [download('Export CSV', 'csv'), session.writable && download('Export JSON Lines', 'jsonl')],
          session.writable && button('Import…', () => importFile(scope))])),
    found.total === 0 ? card(null, empty(filtered ? 'Nothing matches this search.' : `There are no ${kind.many}.`)) : [
      card(null, groups(found, context), found.timeline.length > 1 && chart(found.timeline)),
      card(null, messages(found, context), h('div.actions', null,
        context.paged && h('a.button', { href: here({}) }, 'First page'),
        found.next && h('a.button', { href: here({ page: found.next }) }, 'Next page'))),
    ],
  ];
}

function actionButtons(kind, scope, suffix, size = '') {
  return session.writable && kind.actions.map(([label, open, tone]) =>
    button(`${label}${suffix}…`, () => open(scope()), size || tone, size ? { 'aria-label': `${label}: ${scope().what}` } : {}));
}

function groups(found, { queue, selection, kind, here, started }) {
  const scope = group => ({ queue, selection: { ...selection, group: group.id }, total: group.count, what: `Those with ${causeName(group)}`, started });
  const list = rows => table('Failure groups', [
    ['Count', group => h('strong', null, number(group.count)), 'figure'],
    ['Cause', group => [
      h('div.line', null, h('a', { href: here({ group: group.id }), title: group.exception }, causeName(group)), h('code.muted.clip', { title: group.frame }, shortFrame(group.frame))),
      h('div.clip.muted', { title: group.example }, group.example)], 'wide'],
    [kind === DEAD ? 'First seen' : 'First due', group => time(group.firstSeen)],
    [kind === DEAD ? 'Last seen' : 'Last due', group => time(group.lastSeen)],
    [h('span.hidden', null, 'Actions'), group => h('div.actions', null, actionButtons(kind, () => scope(group), '', 'small'))],
  ], rows);
  const rest = found.groups.slice(MOST_GROUPS_SHOWN);
  return [list(found.groups.slice(0, MOST_GROUPS_SHOWN)), rest.length > 0 && h('details', null, h('summary', null, `${rest.length} smaller groups`), list(rest))];
}

function messages(found, { queue, kind, started }) {
  const boxes = new Map(found.messages.map(row => [row, h('input', { type: 'checkbox', 'aria-label': `Select ${row.id ?? row.ref}`, onchange: showChosen })]));
  const bar = h('div.actions');
  const all = h('input', { type: 'checkbox', 'aria-label': 'Select all on this page', onchange: () => {
    boxes.forEach(box => (box.checked = all.checked));
    showChosen();
  } });
  function showChosen() {
    const chosen = found.messages.filter(row => boxes.get(row).checked);
    const total = chosen.reduce((sum, row) => sum + row.copies, 0);
    const scope = { queue, selection: { ids: chosen.map(row => row.ref) }, total, what: 'The selected messages', started };
    paint(bar, total > 0 && actionButtons(kind, () => scope, ` ${total} selected`, 'small'));
  }
  return [
    h('div.heading', null, h('h3', null, kind === DEAD ? 'Messages, oldest first' : 'Messages, soonest first'), bar),
    table('Messages', [
      session.writable && [all, row => boxes.get(row)],
      [kind.when, row => time(row.at)],
      ['Id', row => [h('a.clip.id', { href: page('message', { queue, id: row.ref }), title: row.id }, row.id ?? '(no id)'), row.copies > 1 && badge(`×${row.copies}`)]],
      ['Routing key', row => h('span.clip.id', null, row.routingKey)],
      [kind.attempt, row => row.attempt || '', 'figure'],
      ['Cause', row => h('span', { title: row.exceptionMessage }, simpleName(row.exception) || row.reason || row.exceptionMessage.slice(0, 40))],
      ['Body', row => h('code.clip', null, row.preview), 'wide'],
    ].filter(Boolean), found.messages),
  ];
}
