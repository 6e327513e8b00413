// The one reading of a queue that a page shows. Its id is in the page's address, and goes with all that the page asks for.
import { address, get } from './api.js';
import { button, h, painter, time } from './dom.js';

export const DEAD = { name: 'dead', path: '', label: 'Dead letters', one: 'dead letter', many: 'dead letters', when: 'Failed', attempt: 'Attempts' };
export const WAITING = { name: 'retries', path: '/retries', label: 'Waiting retries', one: 'waiting retry', many: 'waiting retries', when: 'Due', attempt: 'Next attempt' };

const GONE = 410;
// Snapshots that the user has asked to replace, or has acted on. Going back to one reads the queue again.
const outdated = new Set();

export const outdate = id => id && outdated.add(id);

if (performance.getEntriesByType('navigation')[0]?.type === 'reload') outdate(new URLSearchParams(location.hash.split('?')[1]).get('snapshot'));

// A search in the given snapshot, or else in a new one. The answer is marked as expired if that comes unasked.
export async function search(queue, kind, { snapshot, ...parameters }) {
  const ask = which => get(address(queue, kind.path, { ...parameters, ...which }));
  if (outdated.has(snapshot)) return ask({ fresh: true });
  try {
    return await ask({ snapshot });
  } catch (error) {
    if (error.status !== GONE) throw error;
    return { ...await ask({ page: null }), expired: true };
  }
}

// Says when the queue was read, and whether it has changed since.
export function snapshotBar(view, queue, readAgain) {
  const node = h('div');
  let shown;
  const render = painter(node, news => shown && h(news ? 'div.snapshot.notice.warn' : 'div.snapshot', null,
    h('span', { role: 'status' }, 'Read at ', time(shown.snapshot.readAt), '. ',
      shown.expired && 'The earlier reading is no longer kept. ', news),
    button('Read again', () => (outdate(shown.snapshot.id), readAgain()), 'small')));
  view.every(1500, async () => {
    const asked = shown;
    if (!asked) return;
    const news = await get(address(queue, `/snapshots/${encodeURIComponent(asked.snapshot.id)}`)).then(
      ({ changed }) => (changed || outdated.has(asked.snapshot.id)) && 'The queue has changed since. Actions take only messages of this reading.',
      error => (error.status === GONE ? 'This reading is no longer kept. Read again before you act.' : Promise.reject(error)));
    if (asked === shown) render(news);
  });
  return { node, show: found => ((shown = found), render(null)) };
}
