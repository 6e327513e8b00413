// What the journal knows: where a message went, and what looks wrong in a group.
import { get, page, query, session } from './api.js';
import { card, clock, empty, facts, field, h, isoTime, link, notice, number, pager, paint, painter, searchForm, table, time, timeFields, working } from './dom.js';
import { STATUSES, consumersBadge, reasonName, status } from './words.js';

const warnings = answer => answer.warnings.map(text => notice(text));

export async function journalPage(view, parameters) {
  const { id, businessKey, topic, from, to } = parameters;
  function search(values) {
    const byId = values.id && (values.id !== id || !(values.businessKey || values.topic || values.from || values.to));
    view.go(page('journal', byId ? { id: values.id } : { ...values, id: null, from: isoTime(values.from), to: isoTime(values.to) }));
  }
  const result = h('div.page', null, working('Looking in the journal…'));
  view.title('Find a message');
  paint(view.root, h('h1', null, 'Find a message'),
    searchForm(search,
      field('Message id', { type: 'search', name: 'id', value: id }), field('or business key', { name: 'businessKey', value: businessKey }),
      field('or topic', { name: 'topic', value: topic }), timeFields(parameters), h('button', null, 'Find')),
    result);
  try {
    paint(result, id ? trace(await get(session.messages + query({ id })))
      : businessKey || topic || from || to ? matches(await get(session.messages + query({ businessKey, topic, from, to, page: parameters.page })), parameters)
        : empty('Give a message id, a business key, a topic or a time.'));
  } catch (error) {
    paint(result, notice(error.message, error.status === 404 ? 'warn' : 'bad'));
  }
}

function matches(found, parameters) {
  return card(null, warnings(found),
    found.messages.length === 0 ? empty('The journal has no such message.') : table('Messages', [
      ['At', one => time(one.at)], ['Id', one => link(page('journal', { id: one.id }), one.id)], ['Topic', one => one.topic],
      ['Routing key', one => one.routingKey], ['Business key', one => one.businessKey, 'wide']], found.messages),
    pager(changes => page('journal', { ...parameters, ...changes }), parameters.page, found.next));
}

function trace(found) {
  const { message } = found;
  const where = (application, host) => application && `${application} on ${host}`;
  return h('div.page', null, warnings(found),
    card(found.id, facts([['Topic', message.topic || '(default exchange)'], ['Routing key', message.routingKey], ['Business key', message.businessKey],
      [message.bornApplication ? 'Sent' : 'First delivered', time(message.at)], ['Sent by', where(message.bornApplication, message.bornHost)]])),
    card('Where it is', table('Groups', [
      ['Group', one => one.group], ['Queue', one => one.queue], ['Status', one => status(STATUSES, one.status)],
      ['Why', one => h('span.wrap', null, one.explanation), 'wide']], found.groups)),
    card('Timeline', table('Timeline', [
      ['At', one => time(one.at)], ['Event', one => status(STATUSES, one.type)], ['Queue', one => one.queue], ['Attempt', one => one.attempt || '', 'figure'],
      ['Where', one => where(one.application, one.host)], ['Took', one => one.millis != null && `${one.millis.toFixed(one.millis < 1 ? 2 : 0)} ms`, 'figure'],
      ['Detail', one => h('span.wrap', null, [one.type === 'DEAD_LETTERED' ? reasonName(one.detail) : one.detail, one.due && `due ${clock(one.due)}`].filter(Boolean).join(', ')), 'wide']], found.timeline)));
}

export function groupsPage(view) {
  view.title('Diagnoses');
  const body = h('div.page', null, working('Reading the journal…'));
  paint(view.root, h('h1', null, 'Diagnoses'), body);
  const members = queue => [...Map.groupBy(queue.instances, one => `${one.application} on ${one.host}`)]
    .flatMap(([name, alike]) => (alike.length === 1 ? name : alike.map(one => `${name} (${one.instance})`))).join(', ');
  const show = painter(body, groups => (groups.length === 0 ? empty('The journal knows no group yet.') : groups.map(group =>
    card([group.group, group.topic && h('span.muted', null, ` on ${group.topic}`)], warnings(group),
      group.diagnoses.length ? group.diagnoses.map(text => notice(text, 'bad')) : notice('Nothing looks wrong.', 'good'),
      table('Queues', [
        ['Queue', one => one.queue], ['In the queue', one => number(one.backlog), 'figure'], ['Waiting retries', one => number(one.waitingRetries), 'figure'],
        ['Dead letters', one => number(one.deadLetters), 'figure'], ['Consumers', consumersBadge],
        ['Instances', one => h('span.wrap', null, members(one)), 'wide']], group.queues)))));
  view.every(5000, async () => {
    show((await get(session.messages)).groups.sort((a, b) => b.diagnoses.length - a.diagnoses.length));
  });
}
