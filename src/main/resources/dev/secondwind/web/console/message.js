// One message in full.
import { discard, edit, park, replay, runNow } from './actions.js';
import { address, get, page, session } from './api.js';
import { badge, button, card, count, empty, facts, h, link, notice, paint, simpleName, table, time } from './dom.js';
import { jobStrip } from './jobs.js';

export async function messagePage(view, { queue, id }) {
  view.title('Message');
  const back = h('p', null, link(page('dead', { queue }), `← ${queue}`));
  const waitingNote = empty('Reading the queue…');
  paint(view.root, back, waitingNote);
  const detail = await get(address(queue, `/messages/${encodeURIComponent(id)}`)).finally(() => waitingNote.remove());
  const { message } = detail;
  const actions = h('div.actions');
  const strip = jobStrip(view, queue, job => job.done > 0 && mine.has(job.id) && paint(actions));
  const mine = new Set();
  const scope = {
    queue, selection: { ids: [message.ref] }, total: 1, what: message.id ? `The message ${message.id}` : 'This message',
    started: job => (mine.add(job.id), strip.add(job)),
  };
  paint(actions, session.writable && (detail.waiting
    ? [button('Run now…', () => runNow(scope), 'primary'), button('Park…', () => park(scope))]
    : [button('Replay…', () => replay(scope), 'primary'), detail.editable && button('Edit and replay…', () => edit(scope, detail.body)), button('Discard…', () => discard(scope))]));
  paint(view.root, back,
    h('div.heading', null, h('h1', null, message.id ?? 'A message without an id'),
      detail.waiting ? badge('Waiting retry', 'warn') : badge('Dead letter', 'bad'),
      session.messages && message.id && link(page('journal', { id: message.id }), 'Timeline'), actions),
    strip.node, details(detail));
}

export function details(detail) {
  const { message } = detail;
  const pairs = entries => (Object.keys(entries).length ? facts(Object.entries(entries).map(([name, value]) => [name, h('code', null, value)])) : empty('None.'));
  return h('div.columns', null,
    h('div.page', null,
      card('Failure', facts([
        ['Exception', message.exception && h('code', null, message.exception)], ['Message', message.exceptionMessage],
        ['Thrown at', detail.frame && h('code', null, detail.frame)], ['Reason', message.reason],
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
