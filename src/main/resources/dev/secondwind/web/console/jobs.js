// Jobs of all instances, with their progress. The same list is the audit record.
import { act, address, get, page, session } from './api.js';
import { badge, button, card, empty, h, link, number, paint, painter, table, time, toast, words } from './dom.js';
import { details } from './message.js';

const TONES = { DONE: 'good', RUNNING: 'info', STOPPED: 'warn', FAILED: 'bad', INTERRUPTED: 'bad' };
const PAST = { REPLAY: 'replayed', DISCARD: 'discarded', RUN_NOW: 'run', PARK: 'parked', IMPORT: 'imported', EXPORT: 'exported' };

const isOver = job => job.state !== 'QUEUED' && job.state !== 'RUNNING';
const title = job => words(job.action) + (job.dryRun ? ' (dry run)' : '');
const state = job => badge(words(job.state), TONES[job.state]);
// Without the time of the last heartbeat, which would repaint a job that has not moved.
const list = async queue => (await get(address(queue, '/jobs', { size: 200 }))).jobs.map(job => ({ ...job, updated: null }));

function progress(job) {
  if (!PAST[job.action]) return null;
  const looking = !isOver(job) && job.examined < job.total;
  const [value, max] = looking ? [job.examined, job.total] : [job.done, job.matched];
  const text = job.dryRun ? `${number(job.matched)} would be ${PAST[job.action]}` : `${number(job.done)} of ${number(job.matched)} ${PAST[job.action]}`;
  return h('div.line', null,
    !isOver(job) && h('progress', { 'aria-label': 'Progress', max: Math.max(max, 1), value: max ? value : null }),
    h('span', null, looking ? `${text}, ${number(job.examined)} of ${number(job.total)} read` : text));
}

const cancelButton = job => session.writable && !isOver(job) && button('Cancel job',
  () => act(job.queue, { action: 'cancel', job: job.id }).then(() => toast('The job is asked to stop.'), error => toast(error.message)),
  'small', { 'data-key': job.id });

// The jobs that run on a queue while its page is open.
export function jobStrip(view, queue, onEnd) {
  const node = h('div.strip', { 'aria-label': 'Jobs on this queue' });
  const watched = new Map();
  const show = painter(node, jobs => jobs.map(job => h('div.job', null,
    state(job), h('strong', null, title(job)), progress(job), h('span.muted', null, job.message), h('div.actions', null, cancelButton(job)))));
  function update(job) {
    const before = watched.get(job.id);
    if (before && isOver(before)) return;
    watched.set(job.id, job);
    show([...watched.values()].filter((one, index) => !isOver(one) || index >= watched.size - 2));
    if (isOver(job)) onEnd(job);
  }
  view.every(600, async function jobs() {
    (await list(queue)).filter(job => !isOver(job) || watched.has(job.id)).reverse().forEach(update);
  });
  return { node, add: job => (update(job), node.scrollIntoView({ block: 'nearest' })) };
}

export function jobsPage(view) {
  view.title('Jobs and audit');
  const body = h('div', null, empty('Reading the audit record…'));
  paint(view.root, h('h1', null, 'Jobs and audit'), card(null, body));
  const show = painter(body, jobs => (jobs.length === 0 ? empty('Nobody has changed anything yet.') : table('Jobs', [
    ['Started', job => time(job.created)],
    ['Who', job => h('span', { title: `Run on ${job.host}` }, job.by)],
    ['Queue', job => link(page('dead', { queue: job.queue }), job.queue)],
    ['What', job => [h('div.line', null, h('strong', null, title(job)), h('span.wrap', null, job.what),
      job.done > 0 && job.what.endsWith(', edited') && link(page('original', { job: job.id }), 'Original')), h('div.muted.wrap', null, job.message)], 'wide'],
    ['State', state],
    ['Progress', job => h('div.line', null, progress(job), cancelButton(job))],
  ], jobs)));
  view.every(800, async function jobs() {
    show(await list());
  });
}

export async function originalPage(view, { job }) {
  view.title('Original message');
  paint(view.root, h('h1', null, 'The message before it was edited'));
  view.root.append(details(await get(address(null, `/jobs/${encodeURIComponent(job)}/original`))));
}
