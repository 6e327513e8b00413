// One message in full.
import { discard, park, replay, runNow } from './actions.js';
import { address, get, page, session } from './api.js';
import { badge, button, card, count, empty, facts, h, link, notice, paint, simpleName, table, time, working } from './dom.js';
import { edit } from './edit.js';
import { jobStrip } from './jobs.js';
import { DEAD, WAITING, outdate, search, snapshotBar } from './snapshot.js';
import { STATUSES, reasonName, status } from './words.js';

const AFTER = { REPLAY: 'REPLAYED', DISCARD: 'DISCARDED', RUN_NOW: 'RUN_NOW', PARK: 'DEAD_LETTERED' };

// The address also holds the search that led here, for the way back.
export async function messagePage(view, { id, list, ...place }) {
  const { queue } = place;
  const [back, heading, body] = [h('p'), h('div.heading'), h('div', null, working('Reading the queue…'))];
  const showBack = kind => paint(back, link(page(kind.name, place), `← ${queue}`));
  const bar = snapshotBar(view, queue, () => view.go(location.hash));
  const strip = jobStrip(view, queue, job => {
    outdate(place.snapshot);
    bar.show(null);
    showHeading(job.done > 0 ? status(STATUSES, AFTER[job.action]) : badge('No longer in the queue'));
  });
  const kinds = list === WAITING.name ? [WAITING, DEAD] : [DEAD, WAITING];
  view.title('Message');
  showBack(kinds[0]);
  paint(view.root, back, heading, strip.node, bar.node, body);

  const { kind, found, detail } = await find(queue, id, kinds, place.snapshot).finally(() => paint(body));
  if (!view.isOpen()) return;
  if (!detail) return paint(body, notice('This message was not found. It may have been replayed, retried or discarded.'));
  const { message } = detail;
  if (kind !== kinds[0]) place = { queue };
  place.snapshot = found.snapshot.id;
  history.replaceState(null, '', page('message', { ...place, list: kind.name, id }));
  const scope = {
    queue, selection: { ids: [message.ref], snapshot: place.snapshot, limit: 1 }, readAt: found.snapshot.readAt, total: 1,
    what: message.id ? `The message ${message.id}` : 'This message', started: strip.add,
  };
  function showHeading(state, buttons) {
    paint(heading, h('h1', null, message.id ?? 'A message without an id'), state,
      session.messages && message.id && link(page('journal', { id: message.id }), 'Timeline'), h('div.actions', null, buttons));
  }
  showBack(kind);
  showHeading(status(STATUSES, detail.waiting ? 'RETRYING' : 'DEAD_LETTERED'), !session.readOnly && (detail.waiting
    ? [button('Run now…', () => runNow(scope), 'primary'), button('Park…', () => park(scope))]
    : [button('Replay…', () => replay(scope), 'primary'), detail.editable && button('Edit and replay…', () => edit(scope, detail.body)), button('Discard…', () => discard(scope))]));
  bar.show(found);
  paint(body, details(detail));
}

// A message moves between the two lists, and a snapshot is of one of them.
async function find(queue, id, kinds, snapshot) {
  for (const kind of kinds) {
    const answer = search(queue, kind, { ids: id, size: 1, snapshot: kind === kinds[0] ? snapshot : null });
    // Not every queue's retries can be seen.
    const found = await (kind === kinds[0] ? answer : answer.catch(error => (error.status === 409 ? null : Promise.reject(error))));
    if (found?.total > 0) {
      return { kind, found, detail: await get(address(queue, `/messages/${found.messages[0].ref}`, { snapshot: found.snapshot.id })) };
    }
  }
  return {};
}

export function details(detail) {
  const { message } = detail;
  const pairs = entries => (Object.keys(entries).length ? facts(Object.entries(entries).map(([name, value]) => [name, h('code', null, value)])) : empty('None.'));
  return h('div.columns', null,
    h('div.page', null,
      card('Failure', facts([
        ['Exception', message.exception && h('code', null, message.exception)], ['Message', message.exceptionMessage],
        ['Thrown at', detail.frame && h('code', null, detail.frame)], ['Reason', reasonName(message.reason)],
        [detail.waiting ? 'Due' : 'Failed', time(message.at)], ['Exchange', message.exchange || '(default)'], ['Routing key', message.routingKey]])),
      card(['Body ', h('span.muted', null, `${detail.bodyFormat}, ${count(detail.bodyBytes, 'byte')}`)],
        detail.truncated && notice('Only the start is shown. A JSON Lines export has all of it.'),
        h('pre', { tabindex: 0, id: 'body' }, { json: indent, hex: dump, text: String }[detail.bodyFormat](detail.body))),
      detail.history.length > 0 && card('Attempts', table('Attempts', [
        ['#', one => one.attempt, 'figure'], ['At', one => time(one.at)], ['Where', one => `${one.application} on ${one.host}`],
        ['Failure', one => h('span.clip', { title: one.message }, `${simpleName(one.exception)}: ${one.message}`), 'wide']], detail.history)),
      detail.stackTrace && card('Stack trace', h('pre.trace', { tabindex: 0 },
        detail.stackTrace.split(/(?<=\n)/).map(line => (detail.frame && line.includes(detail.frame) ? h('mark', null, line) : line))))),
    h('div.page', null, card('Properties', pairs(detail.properties)), card('Headers', pairs(detail.headers))));
}

// By its tokens and not through JSON.parse, which would round large numbers and give up on broken JSON.
function indent(json) {
  let depth = 0;
  const line = () => `\n${'  '.repeat(Math.min(Math.max(depth, 0), 30))}`;
  return json.replace(/"(?:\\.|[^"\\])*"?|\{\}|\[\]|[{[,:]\s*|\s+[}\]]?|[}\]]/gs, token => {
    const mark = token.trim();
    if (mark === '{' || mark === '[') return depth++, mark + line();
    if (mark === '}' || mark === ']') return depth--, line() + mark;
    return mark === ',' ? mark + line() : mark === ':' ? ': ' : token;
  });
}

function dump(hex) {
  return (hex.match(/.{1,32}/g) ?? []).map((row, index) => {
    const bytes = row.match(/../g);
    const text = bytes.map(byte => parseInt(byte, 16)).map(code => (code >= 32 && code < 127 ? String.fromCharCode(code) : '.')).join('');
    return `${(index * 16).toString(16).padStart(6, '0')}  ${bytes.join(' ').padEnd(47)}  ${text}`;
  }).join('\n');
}
