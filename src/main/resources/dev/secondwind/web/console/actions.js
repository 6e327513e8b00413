// The changes that an operator can make. Each is asked for in a dialog that says what it will touch.
//
// A scope is { queue, selection, total, what, readAt, started }. Its selection names the snapshot that the page showed,
// so a job can take nothing else.
import { act, address, download, post, session } from './api.js';
import { ask, clock, count, field, h, notice, toast } from './dom.js';

const CANARIES = 10;
const GENTLE_RATE = 200;

export async function start(scope, action, options = {}) {
  scope.started(await act(scope.queue, { action, ...scope.selection, ...options }));
}

const whole = (name, value, max) => ({ type: 'number', name, value, min: 1, max });
const numbers = values => Object.fromEntries(Object.entries(values).filter(([, value]) => value).map(([name, value]) => [name, Number(value)]));
const subject = scope => h('p', null, scope.what, ' in ', h('code', null, scope.queue), scope.readAt && `, as read at ${clock(scope.readAt)}`, '.');
const lastExport = queue => `secondwind.export.${queue}`;

export function replay(scope) {
  const many = scope.total > CANARIES;
  ask(`Replay ${count(scope.total, 'dead letter')}?`, [
    subject(scope),
    h('p.muted', null, 'Each gets a fresh schedule, and is removed once the broker has confirmed its copy.'),
    scope.total > 1 && [
      field('Try first', whole('canary', many ? CANARIES : null, 1000), 'The rest follow only if these succeed. Empty: no trial.'),
      field('Messages a second', whole('rate', scope.total > GENTLE_RATE ? GENTLE_RATE : null), 'Empty: full speed.'),
      field('Stop after', whole('limit', null, scope.total), 'Empty: all of them.'),
    ],
  ],
  ['Replay', values => start(scope, 'replay', numbers(values)), 'primary'],
  ['Dry run', values => start(scope, 'replay', { ...numbers(values), dryRun: true })]);
}

// For a queue that is not safe to search, and so has no snapshot.
export function replayUnseen(scope) {
  ask('Replay everything, at full speed?', subject(scope), ['Replay', () => start(scope, 'replay'), 'primary']);
}

export function discard(scope) {
  const exported = JSON.parse(sessionStorage.getItem(lastExport(scope.queue)));
  ask(`Discard ${count(scope.total, 'dead letter')}?`, [
    subject(scope), h('p', null, 'They are deleted for good. Export them first if you may want them back.'),
    exported && exported.snapshot !== scope.selection.snapshot &&
      notice(`Your last export is of another reading, from ${clock(exported.readAt)}. Messages that arrived after that are not in the file.`),
  ],
  [`Discard ${count(scope.total, 'message')}`, () => start(scope, 'discard'), 'danger'],
  ['Dry run', () => start(scope, 'discard', { dryRun: true })]);
}

export function runNow(scope) {
  ask(`Run ${count(scope.total, 'retry', 'retries')} now?`, [subject(scope), h('p.muted', null, 'Each counts as the attempt that it was waiting for.')],
    ['Run now', () => start(scope, 'run-now'), 'primary']);
}

export function park(scope) {
  ask(`Park ${count(scope.total, 'retry', 'retries')}?`, [subject(scope), h('p.muted', null, 'They become dead letters, and can be replayed from there.')],
    ['Park', () => start(scope, 'park'), 'danger']);
}

export function setPaused(queue, paused) {
  const [action, label] = paused ? ['pause', 'Pause'] : ['resume', 'Resume'];
  ask(`${label} ${queue}?`,
    h('p', null, paused ? 'Every instance stops taking messages from it, also those that start later. Messages wait in the queue.' : 'Every instance takes messages from it again.'),
    [label, async () => toast((await act(queue, { action })).message || `${queue} is ${action}d.`), paused ? 'danger' : 'primary']);
}

// The ref names the key as it was shown, so one that has failed again since is not released.
export function releaseKey(queue, { key, ref, depth, heldFor }) {
  ask('Release this key?', [
    h('p.wrap', null, h('code', null, key), ' in ', h('code', null, queue), ` has ${count(depth, 'waiting message')}.`),
    heldFor == null ? h('p', null, 'Its retry runs now, and counts as the attempt that it was waiting for. The order is kept.')
      : h('p.wrap', null, 'It goes on without the dead letter ', h('code', null, heldFor), '. If you replay that later, it arrives out of order.'),
  ], ['Release', () => act(queue, { action: 'release', ref }).then(() => toast('The key is released.')), heldFor == null ? 'primary' : 'danger']);
}

export function exportFile(scope) {
  const { queue, selection, readAt } = scope;
  const saved = name => toast(`Saved ${name}.`);
  const csv = () => download(address(queue, '/export', { ...selection, format: 'csv' })).then(saved);
  async function jsonLines() {
    saved(await download(address(queue, '/export'), selection));
    sessionStorage.setItem(lastExport(queue), JSON.stringify({ snapshot: selection.snapshot, readAt }));
  }
  ask(`Export ${count(scope.total, 'dead letter')}?`, [
    subject(scope),
    !session.readOnly && h('p.muted', null, 'JSON Lines has whole messages, secrets included, and can be imported again. It goes on the audit record.'),
    h('p.muted', null, 'CSV has one masked summary a row, for a spreadsheet. It cannot be imported.'),
  ], ...(session.readOnly ? [['Save CSV', csv, 'primary']] : [['Save JSON Lines', jsonLines, 'primary'], ['Save CSV', csv]]));
}

export function importFile(scope) {
  ask('Import dead letters', [
    field('A JSON Lines export', { type: 'file', name: 'file', required: true, accept: '.jsonl,.ndjson,.json' }),
    h('p.muted', null, 'Its messages are added to the dead-letter queue. Those that are already there are skipped.'),
  ], ['Import', async ({ file }) => scope.started(await post(address(scope.queue, '/import'), file, 'application/x-ndjson')), 'primary']);
}
