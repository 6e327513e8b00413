// Every queue as a picture of its flow, with the causes of its dead letters.
import { setPaused } from './actions.js';
import { address, get, page, session } from './api.js';
import { button, chart, count, empty, h, link, notice, number, paint, painter, sleep, time } from './dom.js';
import { causeName, consumersBadge, shortFrame } from './words.js';

const TOP_CAUSES = 4;
// The application answers these from its latest reading, and decides when that is too old for the queue's size.
const CAUSES_MILLIS = 5000;
const AFTER_FAILURE_MILLIS = 30_000;
// Causes take a read of the whole queue, so a larger one is read only on request.
const MOST_TO_READ_UNASKED = 200_000;

const warnings = state => state.warnings.map(({ text, deleted, command }) =>
  notice([text, command && [' To exempt the queue from the broker’s policies, run:', h('code.command', null, command)]], deleted ? 'bad' : 'warn'));

export function overviewPage(view) {
  view.title('Queues');
  let states = [];
  // By queue: the latest answer about its causes, as { found } or { error }, and when that came.
  const answers = new Map();
  const render = painter(view.root, () => [
    h('div.heading', null, h('h1', null, 'Queues'), h('p.muted', null, summary(states))),
    states.map(state => h('section.card', { 'data-key': state.queue }, flow(state), h('div.causes', null, causes(state, answers.get(state.queue))))),
  ]);
  paint(view.root, h('div.heading', null, h('h1', null, 'Queues')));
  view.every(1000, async () => {
    const { queues } = await get(session.deadletters);
    // The worst first, and then no card moves under the user's hand.
    const order = new Map(states.map((state, index) => [state.queue, index]));
    const rank = state => order.get(state.queue) ?? order.size;
    states = queues.sort((a, b) => rank(a) - rank(b) || b.deadLetters - a.deadLetters);
    states.filter(state => !state.deadLetters).forEach(state => answers.delete(state.queue));
    render();
  });
  // One queue at a time, and not as a poll, since a reading may well be slow.
  (async () => {
    for (; view.isOpen(); await sleep(200)) {
      const askedAt = state => answers.get(state.queue)?.at ?? 0;
      const [next] = states.filter(state => isWorthReading(state) && Date.now() - askedAt(state) > CAUSES_MILLIS).sort((a, b) => askedAt(a) - askedAt(b));
      if (!next || document.hidden) continue;
      const answer = await get(address(next.queue, '', { size: 1, recent: true })).then(found => ({ found }), error => ({ error }));
      // A reading that failed leaves nothing to answer from, so it is not tried again as soon.
      answers.set(next.queue, { ...answer, at: Date.now() + (answer.error ? AFTER_FAILURE_MILLIS : 0) });
      render();
    }
  })();
}

const isWorthReading = state => state.deadLetters > 0 && state.deadLetters <= MOST_TO_READ_UNASKED && state.readSoFar == null;

function summary(states) {
  if (!states.length) return 'This application knows no queue yet. Add a listener, or list one in secondwind.dead-letters.queues.';
  const known = states.filter(state => state.deadLetters != null);
  const total = [...new Map(known.map(state => [state.deadLetterQueue, state.deadLetters])).values()].reduce((a, b) => a + b, 0);
  if (!known.length) return 'The number of dead letters is unknown';
  return `${count(total, 'dead letter')} in ${count(known.length, 'queue')}${known.length < states.length ? `, and unknown in ${states.length - known.length} more` : ''}`;
}

function flow(state) {
  const { queue, paused } = state;
  const stage = (href, name, value, note, tone) => h('li', null,
    h(`${href ? 'a' : 'div'}.stage${value == null ? '.unknown' : value && tone ? `.${tone}` : ''}`, { href, title: name }, h('strong', null, number(value)), h('span', null, note)));
  const delayName = name => (name.startsWith(queue) ? name.slice(queue.length).replace(/^[._-](retry[._-])?/, '') : name);
  return [
    h('div.heading', null,
      h('h2', null, link(page('dead', { queue }), queue)),
      consumersBadge(state),
      state.readSoFar != null && h('span.muted', null, 'being read'),
      !session.readOnly && paused != null && h('div.actions', null, button(paused ? 'Resume' : 'Pause', () => setPaused(queue, !paused)))),
    state.problem && notice(state.problem, 'bad'),
    warnings(state),
    h('ol.flow', { 'aria-label': `The flow of ${queue}` },
      stage(null, queue, state.ready, 'in the queue'),
      state.delays?.map(delay => stage(page('retries', { queue }), delay.queue, delay.waiting, `waiting ${delayName(delay.queue)}`, 'warn'))
        ?? stage(null, null, null, 'waiting retries'),
      state.keyed && stage(page('keys', { queue }), null, state.blockedKeys, state.blockedKeys === 1 ? 'blocked key' : 'blocked keys', 'warn'),
      stage(page('dead', { queue }), state.deadLetterQueue, state.deadLetters, 'dead letters', 'bad')),
  ];
}

function causes({ queue, deadLetters }, answer) {
  if (!deadLetters) return null;
  if (deadLetters > MOST_TO_READ_UNASKED) return link(page('dead', { queue }), `Group these ${number(deadLetters)} by cause`);
  if (answer?.error) return notice(answer.error.message);
  const found = answer?.found;
  if (!found || found.total + found.others === 0) return empty('Grouping by cause…');
  if (!found.total) return empty('All of them belong to other queues that share this dead-letter queue.');
  const rest = found.groups.length - TOP_CAUSES;
  // In the same snapshot, so that the queue's page has the counts that were clicked on.
  const to = group => page('dead', { queue, group, snapshot: found.snapshot.id });
  return [
    h('div', null, h('h3', null, `${count(found.groups.length, 'cause')} among the ${number(found.total)} read at `, time(found.snapshot.readAt)),
      h('ul.plain', null, found.groups.slice(0, TOP_CAUSES).map(group => h('li', { 'data-key': group.id },
        h('strong.figure', null, number(group.count)), h('a', { href: to(group.id) }, causeName(group)), h('code.muted.clip', null, shortFrame(group.frame))))),
      rest > 0 && h('a', { href: to(null) }, `and ${rest} more`)),
    h('div', null, h('h3', null, 'When they failed'), chart(found.timeline)),
  ];
}
