// Jobs of all instances, with their progress. The same list is the audit record.
import { act, address, get, given, page, session } from './api.js';
import { button, card, count, empty, field, h, link, number, pager, paint, painter, searchForm, table, time, toast, working } from './dom.js';
import { details } from './message.js';
import { ACTIONS, JOB_STATES, entry, status } from './words.js';

const PAGE_SIZE = 50;

export const isOver = job => job.state !== 'QUEUED' && job.state !== 'RUNNING';
const title = job => entry(ACTIONS, job.action)[0] + (job.dryRun ? ' (dry run)' : '');

function progress(job) {
  const [, past] = entry(ACTIONS, job.action);
  if (!past) return null;
  const looking = !isOver(job) && job.examined < job.total;
  const [value, max] = looking ? [job.examined, job.total] : [job.done, job.matched];
  // The message of a job that ran to its end gives these counts itself.
  const summed = job.state === 'DONE' && job.message;
  const of = job.done < job.matched || job.gone + job.skipped === 0 ? ` of ${number(job.matched)}` : '';
  const text = [
    job.dryRun ? `${number(job.matched)} would be ${past}` : `${number(job.done)}${of} ${past}`,
    !summed && job.gone > 0 && `${number(job.gone)} had already left`,
    !summed && job.skipped > 0 && `${number(job.skipped)} already there`,
    looking && `${number(job.examined)} of ${number(job.total)} read`,
  ];
  return h('div.line', null,
    !isOver(job) && h('progress', { 'aria-label': 'Progress', max: Math.max(max, 1), value: max ? value : null }),
    job.state !== 'QUEUED' && h('span', null, text.filter(Boolean).join(', ')));
}

const cancelButton = job => !session.readOnly && !isOver(job) && button('Cancel job',
  () => act(job.queue, { action: 'cancel', job: job.id }).then(() => toast('The job is asked to stop.'), error => toast(error.message)), 'small');

// The instance that answers a poll may know less than the one that answered the last.
const isBehind = (job, known) => Boolean(known) && !isOver(job) && (job.done < known.done || (isOver(known) && known.state !== 'INTERRUPTED'));

// The jobs that run on a queue while its page is open. onEnd is for those that were added here, and changed something.
export function jobStrip(view, queue, onEnd) {
  const node = h('div.strip', { 'aria-label': 'Jobs on this queue' });
  const [watched, own] = [new Map(), new Set()];
  const show = painter(node, jobs => jobs.map(job => h('div.job', { 'data-key': job.id },
    status(JOB_STATES, job.state), h('strong', null, title(job)), progress(job), h('span', null, job.message), h('div.actions', null, cancelButton(job)))));
  function update(news) {
    const job = isBehind(news, watched.get(news.id)) ? watched.get(news.id) : news;
    watched.set(job.id, job);
    show([...watched.values()].filter((one, index) => !isOver(one) || index >= watched.size - 2));
    if (isOver(job) && own.delete(job.id) && !job.dryRun && job.done + job.gone > 0) onEnd(job);
  }
  let earlier;
  view.every(600, async () => {
    const { jobs } = await get(address(queue, '/jobs', { size: PAGE_SIZE }));
    const older = [...watched.values()].filter(job => !isOver(job) && jobs.length === PAGE_SIZE && !jobs.some(({ id }) => id === job.id));
    jobs.push(...await Promise.all(older.map(job => get(address(queue, `/jobs/${job.id}`)).catch(() => job))));
    earlier ??= new Set(jobs.filter(isOver).map(job => job.id));
    jobs.filter(job => watched.has(job.id) || !(job.dryRun || earlier.has(job.id))).reverse().forEach(update);
  });
  function add(job) {
    own.add(job.id);
    update(job);
    node.scrollIntoView({ block: 'nearest' });
  }
  return { node, add };
}

const choice = (label, name, names, chosen) => h('label.field', null, h('span', null, label),
  h('select', { name, onchange: event => event.target.form.requestSubmit() }, h('option', { value: '' }, 'Any'),
    Object.entries(names).map(([value, [text]]) => h('option', { value, selected: value === chosen }, text))));

export function jobsPage(view, parameters) {
  const { q, action, state } = parameters;
  const filter = given({ q, action, state });
  const here = changes => page('jobs', { ...filter, ...changes });
  const body = h('div', null, working('Reading the audit record…'));
  view.title('Jobs and audit');
  paint(view.root, h('h1', null, 'Jobs and audit'),
    searchForm(values => view.go(page('jobs', values)),
      field('Search', { type: 'search', name: 'q', value: q, placeholder: 'User, queue, message id or other text' }),
      choice('Action', 'action', ACTIONS, action), choice('State', 'state', JOB_STATES, state), h('button', null, 'Search')),
    card(null, body));
  const show = painter(body, ({ jobs, total, next }) => [
    total === 0 ? empty(Object.keys(filter).length ? 'No job matches this search.' : 'Nobody has changed anything yet.')
      : [h('h2', null, count(total, 'job')), jobTable(jobs)],
    pager(here, parameters.page, next, ['Newest', 'Older']),
  ]);
  let known = new Map();
  view.every(800, async () => {
    const found = await get(address(null, '/jobs', { ...filter, size: PAGE_SIZE, page: parameters.page }));
    known = new Map(found.jobs.map(job => [job.id, isBehind(job, known.get(job.id)) ? known.get(job.id) : job]));
    show({ ...found, jobs: [...known.values()] });
  });
}

const jobTable = jobs => table('Jobs', [
  ['Started', job => time(job.created)],
  ['Who', job => [job.by, ' ', h('small.muted', null, `on ${job.host}${job.process ? ` (process ${job.process})` : ''}`)]],
  ['Queue', job => link(page('dead', { queue: job.queue }), job.queue)],
  ['What', job => [h('div.wrap', null, h('strong', null, title(job)), ` ${job.what} `,
    job.done > 0 && job.what.endsWith(', edited') && link(page('original', { job: job.id }), 'Original')), h('div.muted.wrap', null, job.message)], 'wide'],
  ['State', job => [status(JOB_STATES, job.state), progress(job)]],
  [h('span.hidden', null, 'Actions'), cancelButton],
], jobs, job => job.id);

export async function originalPage(view, { job }) {
  view.title('Original message');
  paint(view.root, h('h1', null, 'The message before it was edited'));
  view.root.append(details(await get(address(null, `/jobs/${encodeURIComponent(job)}/original`))));
}
