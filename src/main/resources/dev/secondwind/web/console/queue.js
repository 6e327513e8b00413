// One queue's dead letters or waiting retries: search, failure groups, messages, and what can be done with them.
import { discard, exportFile, importFile, park, replay, replayUnseen, runNow } from './actions.js';
import { get, given, page, session } from './api.js';
import { badge, button, card, chart, count, empty, field, h, isoTime, link, notice, number, pager, paint, searchForm, table, time, timeFields } from './dom.js';
import { jobStrip } from './jobs.js';
import { DEAD, WAITING, outdate, search, snapshotBar } from './snapshot.js';
import { causeName, shortFrame } from './words.js';

const CHANGES = {
  dead: [['Replay', replay, 'primary'], ['Discard', discard, '']],
  retries: [['Run now', runNow, 'primary'], ['Park', park, '']],
};
const MOST_GROUPS_SHOWN = 20;
const RETRIES_HIDDEN = 'The retries of this queue cannot be seen from here. Those that wait in the delayed-message plugin cannot be listed.';

export const deadLettersPage = (view, parameters) => queuePage(view, parameters, DEAD);
export const retriesPage = (view, parameters) => queuePage(view, parameters, WAITING);

export const KEYS = { name: 'keys', label: 'Blocked keys' };

// Only a queue that has keys gets a tab for them.
export function queueHeading(queue, kind) {
  const tab = one => h('a', { href: page(one.name, { queue }), 'aria-current': one === kind && 'page' }, one.label);
  const tabs = h('nav.tabs', { 'aria-label': 'Messages of this queue' }, [DEAD, WAITING].map(tab));
  if (kind === KEYS) tabs.append(tab(KEYS));
  else overviewOf(queue).then(state => state?.keyed && tabs.append(tab(KEYS)));
  return h('div.heading', null, h('h1', null, queue), tabs);
}

function queuePage(view, parameters, kind) {
  const { queue, q, group, from, to } = parameters;
  const filter = given({ q, group, from, to });
  // What is on the screen, as the address has it.
  const place = { queue, ...filter, snapshot: parameters.snapshot, page: parameters.page };
  const here = changes => page(kind.name, { ...place, page: null, ...changes });
  const results = h('div.page');
  const bar = snapshotBar(view, queue, load);
  const strip = jobStrip(view, queue, () => {
    outdate(place.snapshot);
    // An open dialog is about the list behind it. An import's own dialog is about to close.
    setTimeout(() => view.isOpen() && !document.querySelector('dialog[open]') && load());
  });
  const context = { place, filter, kind, here, ticked: new Set(), started: strip.add };
  const example = text => h('code', null, text);
  view.title(queue);
  paint(view.root,
    queueHeading(queue, kind),
    searchForm(values => view.go(here({ q: values.q, from: isoTime(values.from), to: isoTime(values.to) })),
      field('Search', { type: 'search', name: 'q', value: q, placeholder: 'Id, key, header, exception or body', 'aria-describedby': 'syntax' }),
      timeFields(filter), h('button', null, 'Search'),
      h('small.muted.hint', { id: 'syntax' }, 'All terms must match. Name a field or header as in ', example('order=1204'), ' or ',
        example('customer.city=Oslo'), ', and quote a phrase as in ', example('"timed out"'), '.')),
    strip.node, bar.node, results);

  let loads = 0;
  async function load() {
    const mine = ++loads;
    const isWanted = () => mine === loads && view.isOpen();
    bar.show(null);
    const stopProgress = showProgress(results, queue, kind);
    try {
      let found = await search(queue, kind, place);
      if (found.messages.length === 0 && place.page) {
        found = await search(queue, kind, { ...filter, snapshot: found.snapshot.id });
        place.page = null;
      }
      if (kind === WAITING && found.total === 0) found.hidden = !(await overviewOf(queue))?.delays;
      if (!isWanted()) return;
      Object.assign(place, { snapshot: found.snapshot.id }, found.expired && { page: null });
      history.replaceState(null, '', page(kind.name, place));
      bar.show(found.hidden ? null : found);
      paint(results, found.hidden ? notice(RETRIES_HIDDEN) : findings(found, context));
    } catch (error) {
      if (isWanted()) paint(results, refusal(error, context, load));
    } finally {
      stopProgress();
    }
  }
  load();
}

const overviewOf = async queue => (await get(session.deadletters).catch(() => null))?.queues.find(one => one.queue === queue);

function showProgress(node, queue, kind) {
  const [bar, label] = [h('progress', { 'aria-label': 'Messages read' }), h('span', null, 'Reading the queue…')];
  paint(node, h('p.reading', null, bar, label));
  const timer = setInterval(async () => {
    const state = await overviewOf(queue);
    if (kind === DEAD && state?.readSoFar != null && state.deadLetters) {
      Object.assign(bar, { max: state.deadLetters, value: state.readSoFar });
      label.textContent = `Read ${number(state.readSoFar)} of ${number(state.deadLetters)}`;
    }
  }, 700);
  return () => clearInterval(timer);
}

function refusal(error, { place, kind, started }, load) {
  const unsafe = kind === DEAD && !session.readOnly && error.message.includes('counts as a delivery');
  return [notice(error.message, 'bad'), h('div.line', null, button('Try again', load),
    unsafe && button('Replay all…', () => replayUnseen({ queue: place.queue, selection: {}, what: 'All dead letters', started })))];
}

function findings(found, context) {
  const { place, filter, kind, here, ticked, started } = context;
  const filtered = Object.keys(filter).length > 0;
  const cause = filter.group && found.groups[0] && causeName(found.groups[0]);
  // Every action gets its scope from here, and with it the snapshot of this very answer.
  const scope = (selection, total, what) =>
    ({ queue: place.queue, selection: { ...selection, snapshot: found.snapshot.id }, readAt: found.snapshot.readAt, total, what, started });
  const everything = scope(filter, found.total, filtered ? `All ${cause ? `with ${cause} ` : ''}that this search finds` : `All ${kind.many}`);
  const listed = new Set(found.messages.map(row => row.ref));
  ticked.forEach(ref => listed.has(ref) || ticked.delete(ref));
  const [top, nearRows] = [h('div.actions'), h('div.actions')];
  // Ticked rows take the place of the whole search.
  function showActions() {
    const rows = found.messages.filter(row => ticked.has(row.ref));
    const chosen = rows.length ? scope({ ids: rows.map(row => row.ref) }, rows.reduce((sum, row) => sum + row.copies, 0), 'The selected messages') : everything;
    const suffix = ` ${number(chosen.total)}${rows.length ? ' selected' : ''}`;
    const buttons = size => [changeButtons(kind, chosen, suffix, size), kind === DEAD && button(`Export${suffix}…`, () => exportFile(chosen), size)];
    paint(top, found.total > 0 && buttons(''), kind === DEAD && !session.readOnly && button('Import…', () => importFile(everything)));
    paint(nearRows, rows.length > 0 && buttons('small'));
  }
  showActions();
  return [
    h('div.heading', null,
      h('h2', { id: 'total' }, count(found.total, kind.one, kind.many)),
      cause && badge(cause),
      filtered && link(page(kind.name, { queue: place.queue, snapshot: found.snapshot.id }), 'Show all'),
      found.others > 0 && h('span.muted', null, `${number(found.others)} more there belong to other queues`), top),
    found.total === 0 ? card(null, empty(filtered ? 'Nothing matches this search.' : `There are no ${kind.many}.`)) : [
      card(null, groups(found, context, scope), found.timeline.length > 1 && chart(found.timeline)),
      card(null, h('div.heading', null, h('h3', null, kind === DEAD ? 'Messages, oldest first' : 'Messages, soonest first'), nearRows),
        messages(found, context, showActions), pager(here, place.page, found.next)),
    ],
  ];
}

function changeButtons(kind, scope, suffix, size) {
  return !session.readOnly && CHANGES[kind.name].map(([label, open, tone]) =>
    button(`${label}${suffix}…`, () => open(scope), size || tone, suffix ? {} : { 'aria-label': `${label}: ${scope.what}` }));
}

function groups(found, { filter, kind, here }, scope) {
  const list = rows => table('Failure groups', [
    ['Count', group => h('strong', null, number(group.count)), 'figure'],
    ['Cause', group => [
      h('div.line', null, h('a', { href: here({ group: group.id }), title: group.exception }, causeName(group)), h('code.muted.clip', { title: group.frame }, shortFrame(group.frame))),
      h('div.clip.muted', { title: group.example }, group.example)], 'wide'],
    [kind === DEAD ? 'First seen' : 'First due', group => time(group.firstSeen)],
    [kind === DEAD ? 'Last seen' : 'Last due', group => time(group.lastSeen)],
    [h('span.hidden', null, 'Actions'), group => h('div.actions', null,
      changeButtons(kind, scope({ ...filter, group: group.id }, group.count, `Those with ${causeName(group)}`), '', 'small'))],
  ], rows);
  const rest = found.groups.slice(MOST_GROUPS_SHOWN);
  return [list(found.groups.slice(0, MOST_GROUPS_SHOWN)), rest.length > 0 && h('details', null, h('summary', null, `${rest.length} smaller groups`), list(rest))];
}

// Terms that stand close together give much the same excerpt.
const isNew = ({ field, text }, index, matches) =>
  !matches.slice(0, index).some(earlier => earlier.field === field && earlier.text.includes(text.replace(/^\.{3}|\.{3}$/g, '')));

// Marks the words and numbers of the search in an excerpt.
function marked(text, q) {
  const words = q.match(/[\p{L}\p{N}]{2,}|\p{N}/gu)?.sort((a, b) => b.length - a.length);
  return words ? text.split(new RegExp(`(${words.join('|')})`, 'iu')).map((part, index) => (index % 2 ? h('mark', null, part) : part)) : text;
}

function messages(found, { place, filter, kind, ticked }, onTick) {
  const checkbox = (label, rows) => h('input', { type: 'checkbox', 'aria-label': label, onchange: event => {
    rows.forEach(row => (event.target.checked ? ticked.add(row.ref) : ticked.delete(row.ref)));
    showTicks();
    onTick();
  } });
  const boxes = new Map(found.messages.map(row => [row, checkbox(`Select ${row.id ?? row.ref}`, [row])]));
  const all = checkbox('Select all on this page', found.messages);
  function showTicks() {
    boxes.forEach((box, row) => (box.checked = ticked.has(row.ref)));
    all.checked = found.messages.every(row => ticked.has(row.ref));
  }
  showTicks();
  const match = ({ field, text }) => h('div.wrap.match', null, h('span.muted', null, `${field} `), h('code', null, marked(text, filter.q)));
  return table('Messages', [
    (kind === DEAD || !session.readOnly) && [all, row => boxes.get(row)],
    [kind.when, row => time(row.at)],
    ['Id', row => [h('a.clip.id', { href: page('message', { ...place, list: kind.name, id: row.ref }), title: row.id }, row.id ?? '(no id)'), row.copies > 1 && badge(`×${row.copies}`)]],
    ['Routing key', row => h('span.clip.id', null, row.routingKey)],
    [kind.attempt, row => row.attempt || '', 'figure'],
    ['Cause', row => h('span.clip.cause', { title: row.exceptionMessage }, causeName(row))],
    filter.q ? ['What matched', row => row.matches.filter(isNew).map(match), 'wide'] : ['Body', row => h('code.clip', null, row.preview), 'wide'],
  ].filter(Boolean), found.messages);
}
