// The changes that an operator can make. Each is asked for in a dialog that says what it will touch.
import { act, address, post } from './api.js';
import { ask, count, field, h, toast } from './dom.js';

const CANARIES = 10;
const GENTLE_RATE = 200;

// A scope is { queue, selection, total, what, started }. The job may take no more than the total that was shown.
async function start(scope, action, options = {}) {
  scope.started(await act(scope.queue, { action, ...scope.selection, limit: scope.total, ...options }));
}

const whole = (name, value, max) => ({ type: 'number', name, value, min: 1, max });
const numbers = values => Object.fromEntries(Object.entries(values).filter(([, value]) => value).map(([name, value]) => [name, Number(value)]));
const subject = scope => h('p', null, scope.what, ' in ', h('code', null, scope.queue), '.');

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

// For a queue that is not safe to search.
export function replayUnseen(scope) {
  ask('Replay everything, at full speed?', subject(scope), ['Replay', () => start(scope, 'replay'), 'primary']);
}

export function discard(scope) {
  ask(`Discard ${count(scope.total, 'dead letter')}?`,
    [subject(scope), h('p', null, 'They are deleted for good. Export them first if you may want them back.')],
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

export function edit(scope, body) {
  ask('Edit and replay', [
    h('label.field', null, h('span', null, 'Body'), h('textarea', { name: 'body', rows: 16, spellcheck: 'false' }, body)),
    h('p.muted', null, 'A masked value that you leave as it is keeps its secret. The original stays in the audit record.'),
  ], ['Replay edited', values => start(scope, 'replay', values), 'primary']);
}

export function setPaused(queue, paused) {
  const [action, label] = paused ? ['pause', 'Pause'] : ['resume', 'Resume'];
  ask(`${label} ${queue}?`,
    h('p', null, paused ? 'Every instance stops taking messages from it, also those that start later. Messages wait in the queue.' : 'Every instance takes messages from it again.'),
    [label, async () => toast((await act(queue, { action })).message || `${queue} is ${action}d.`), paused ? 'danger' : 'primary']);
}

export function importFile(scope) {
  ask('Import dead letters', [
    field('A JSON Lines export', { type: 'file', name: 'file', required: true, accept: '.jsonl,.ndjson,.json' }),
    h('p.muted', null, 'Its messages are added to the dead-letter queue, even if they are there already.'),
  ], ['Import', async ({ file }) => scope.started(await post(address(scope.queue, '/import'), file, 'application/x-ndjson')), 'primary']);
}
