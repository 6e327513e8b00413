// What the journal knows: where a message went, and what looks wrong in a group.
import { get, page, query, session } from './api.js';
import { badge, card, clock, empty, facts, field, h, link, notice, number, paint, painter, table, time, words } from './dom.js';
import { isoTime, timeFields } from './queue.js';

const TONES = {
  CONSUMED: 'good', RETRYING: 'warn', RETRY_SCHEDULED: 'warn', FAILED: 'warn', NOT_ONLINE: 'warn',
  DEAD_LETTERED: 'bad', SEND_FAILED: 'bad', REPLAYED: 'info', SENT: 'info',
};
const status = constant => badge(words(constant), TONES[constant]);
const warnings = answer => answer.warnings.map(text => notice(text));

export async function journalPage(view, parameters) {
  const { id, businessKey, topic, from, to } = parameters;
  const search = event => {
    event.preventDefault();
    const values = Object.fromEntries(new FormData(event.target));
    const changedId = values.id.trim() && (values.id !== id || !(values.businessKey || values.topic));
    location.hash = page('journal', changedId ? { id: values.id.trim() }
      : { businessKey: values.businessKey, topic: values.topic, from: isoTime(values.from), to: isoTime(values.to) });
  };
  view.title('Find a message');
  paint(view.root, h('h1', null, 'Find a message'),
    h('form.filters', { role: 'search', onsubmit: search },
      field('Message id', { type: 'search', name: 'id', value: id }), field('or business key', { name: 'businessKey', value: businessKey }),
      field('or topic', { name: 'topic', value: topic }), timeFields(parameters), h('button', null, 'Find')));
  if (id) {
    view.root.append(trace(await get(session.messages + query({ id }))));
  } else if (businessKey || topic) {
    view.root.append(matches(await get(session.messages + query({ businessKey, topic, from, to, page: parameters.page })), parameters));
  }
}

function matches(found, parameters) {
  return card(null, warnings(found),
    found.messages.length === 0 ? empty('The journal has no such message.') : table('Messages', [
      ['At', one => time(one.at)], ['Id', one => link(page('journal', { id: one.id }), one.id)], ['Topic', one => one.topic],
      ['Routing key', one => one.routingKey], ['Business key', one => one.businessKey, 'wide']], found.messages),
    found.next && h('div.actions', null, h('a.button', { href: page('journal', { ...parameters, page: found.next }) }, 'Next page')));
}

function trace(found) {
  const { message } = found;
  const where = (application, host) => application && `${application} on ${host}`;
  return h('div.page', null, warnings(found),
    card(found.id, facts([['Topic', message.topic || '(default exchange)'], ['Routing key', message.routingKey], ['Business key', message.businessKey],
      ['Born', time(message.at)], ['Sent by', where(message.bornApplication, message.bornHost)]])),
    card('Where it is', table('Groups', [
      ['Group', one => one.group], ['Queue', one => one.queue], ['Status', one => status(one.status)],
      ['Why', one => h('span.wrap', null, one.explanation), 'wide']], found.groups)),
    card('Timeline', table('Timeline', [
      ['At', one => time(one.at)], ['Event', one => status(one.type)], ['Queue', one => one.queue], ['Attempt', one => one.attempt || '', 'figure'],
      ['Where', one => where(one.application, one.host)], ['Took', one => one.millis != null && `${one.millis.toFixed(one.millis < 1 ? 2 : 0)} ms`, 'figure'],
      ['Detail', one => h('span.wrap', null, [one.detail, one.due && `due ${clock(one.due)}`].filter(Boolean).join(', ')), 'wide']], found.timeline)));
}

export function groupsPage(view) {
  view.title('Diagnoses');
  const body = h('div.page', null, empty('Reading the journal…'));
  paint(view.root, h('h1', null, 'Diagnoses'), body);
  const members = queue => queue.instances.map(one => `${one.application} on ${one.host}`).join(', ');
  const show = painter(body, groups => (groups.length === 0 ? empty('The journal knows no group yet.') : groups.map(group =>
    card([group.group, group.topic && h('span.muted', null, ` on ${group.topic}`)], warnings(group),
      group.diagnoses.length ? group.diagnoses.map(text => notice(text, 'bad')) : notice('Nothing looks wrong.', 'good'),
      table('Queues', [
        ['Queue', one => one.queue], ['Backlog', one => number(one.backlog), 'figure'], ['Waiting retries', one => number(one.waitingRetries), 'figure'],
        ['Dead letters', one => number(one.deadLetters), 'figure'], ['Consumers', one => one.consumers, 'figure'],
        ['Instances', one => h('span.wrap', null, members(one)), 'wide']], group.queues)))));
  view.every(10_000, async function groups() {
    show((await get(session.messages)).groups.sort((a, b) => b.diagnoses.length - a.diagnoses.length));
  });
}
