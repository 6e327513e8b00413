// Every queue as a picture of its flow, with the causes of its dead letters.
import { setPaused } from './actions.js';
import { address, get, page, session } from './api.js';
import { badge, button, chart, count, empty, h, link, notice, number, paint, painter, simpleName } from './dom.js';

const TOP_CAUSES = 4;
const REREAD_MILLIS = 20_000;
// Causes take a read of the whole queue, so a larger one is read only on request.
const MOST_TO_READ_UNASKED = 200_000;

export const causeName = group => simpleName(group.exception) || group.reason || group.example.slice(0, 60) || 'Unknown cause';
export const shortFrame = frame => frame.replace(/^(?:[a-z_]\w*\.)+(?=[A-Z])/, '');

export function overviewPage(view) {
  view.title('Queues');
  const summary = h('p.muted');
  const list = h('div.page');
  paint(view.root, h('div.heading', null, h('h1', null, 'Queues'), summary), list);
  const cards = new Map();
  view.every(1000, async function counts() {
    const { queues } = await get(session.deadletters);
    const total = [...new Map(queues.map(state => [state.deadLetterQueue, state.deadLetters])).values()].reduce((a, b) => a + b, 0);
    summary.textContent = queues.length ? `${count(total, 'dead letter')} in ${count(queues.length, 'queue')}`
      : 'This application knows no queue yet. Add a listener, or list one in secondwind.dead-letters.queues.';
    // The worst first, and then no card moves under the user's hand.
    for (const state of queues.sort((a, b) => b.deadLetters - a.deadLetters)) {
      if (!cards.has(state.queue)) cards.set(state.queue, queueCard(list));
      cards.get(state.queue).update(state);
    }
  });
  view.every(300, async function causes() {
    for (const card of cards.values()) if (view.isOpen()) await card.readCauses();
  });
}

function queueCard(list) {
  const [top, bottom] = [h('div'), h('div.causes')];
  list.append(h('section.card', null, top, bottom));
  const paintFlow = painter(top, flow);
  let state;
  let read;
  return {
    update(fresh) {
      paintFlow((state = fresh));
      if (!state.deadLetters) {
        read = null;
        paint(bottom);
      }
    },
    async readCauses() {
      const stale = !read || (read.count !== state.deadLetters && Date.now() - read.at > REREAD_MILLIS);
      if (!stale || !state.deadLetters || state.readSoFar != null) return;
      const { queue, deadLetters } = state;
      try {
        if (deadLetters > MOST_TO_READ_UNASKED) {
          paint(bottom, link(page('dead', { queue }), `Group these ${number(deadLetters)} by cause`));
        } else {
          if (!read) paint(bottom, empty('Grouping by cause…'));
          paint(bottom, causes(queue, await get(address(queue, '', { size: 1 }))));
        }
      } catch (error) {
        paint(bottom, notice(error.message));
      }
      read = { count: deadLetters, at: Date.now() };
    },
  };
}

function flow(state) {
  const { queue } = state;
  const stage = (tag, href, name, value, note) =>
    h('li', null, h(tag, { href, title: name, 'data-key': href && name }, h('strong', null, number(value)), h('span', null, note)));
  const delayName = name => (name.startsWith(queue) ? name.slice(queue.length).replace(/^[._-](retry[._-])?/, '') : name);
  return [
    h('div.heading', null,
      h('h2', null, link(page('dead', { queue }), queue)),
      state.paused ? badge('Paused', 'warn') : state.consumers ? badge(count(state.consumers, 'consumer'), 'good') : badge('No consumer', 'warn'),
      state.readSoFar != null && h('span.muted', null, 'being read'),
      session.writable && h('div.actions', null, button(state.paused ? 'Resume' : 'Pause', () => setPaused(queue, !state.paused), '', { 'data-key': 'pause' }))),
    state.problem && notice(state.problem, 'bad'),
    h('ol.flow', { 'aria-label': `The flow of ${queue}` },
      stage('div.stage', null, queue, state.ready, 'in the queue'),
      state.delays.map(delay => stage(delay.waiting ? 'a.stage.warn' : 'a.stage', page('retries', { queue }), delay.queue, delay.waiting, `waiting ${delayName(delay.queue)}`)),
      stage(state.deadLetters ? 'a.stage.bad' : 'a.stage', page('dead', { queue }), state.deadLetterQueue, state.deadLetters, 'dead letters')),
  ];
}

function causes(queue, found) {
  if (!found.total) return empty('All of them belong to other queues that share this dead-letter queue.');
  const rest = found.groups.length - TOP_CAUSES;
  return [
    h('div', null, h('h3', null, count(found.groups.length, 'cause')),
      h('ul.plain', null, found.groups.slice(0, TOP_CAUSES).map(group => h('li', null,
        h('strong.figure', null, number(group.count)), link(page('dead', { queue, group: group.id }), causeName(group)), h('code.muted.clip', null, shortFrame(group.frame))))),
      rest > 0 && link(page('dead', { queue }), `and ${rest} more`)),
    h('div', null, h('h3', null, 'When they failed'), chart(found.timeline)),
  ];
}
