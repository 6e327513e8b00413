// Editing a message's body. The application checks the edit in a dry run before anything is sent.
import { start } from './actions.js';
import { act, address, get } from './api.js';
import { ask, h, sleep } from './dom.js';
import { isOver } from './jobs.js';

// What was typed, by message, so that closing the dialog or a replay that fails does not lose it.
const drafts = new Map();

export function edit(scope, original) {
  const key = `${scope.queue} ${scope.selection.ids}`;
  const text = h('textarea', { rows: 16, name: 'body', spellcheck: 'false', oninput: () => drafts.set(key, text.value) }, drafts.get(key) ?? original);
  async function checkAndReplay({ body }, dialog) {
    await check(scope, body, dialog);
    if (dialog.isOpen()) await start(scope, 'replay', { body });
  }
  ask('Edit and replay', [
    h('label.field', null, h('span', null, 'Body'), text),
    h('p.muted', null, 'A masked value that you leave as it is keeps its secret. The original stays in the audit record.'),
  ], ['Replay edited', checkAndReplay, 'primary']);
}

async function check({ queue, selection }, body, dialog) {
  dialog.say('Checking the edit…');
  let job = await act(queue, { action: 'replay', ...selection, body, dryRun: true });
  while (!isOver(job)) {
    await sleep(150);
    if (!dialog.isOpen()) return;
    // The instance that answers may not have heard of the job yet.
    job = await get(address(queue, `/jobs/${job.id}`)).catch(error => (error.status === 404 ? job : Promise.reject(error)));
    if (!isOver(job)) dialog.say(`Checking the edit… ${job.message}`);
  }
  if (job.state !== 'DONE') throw new Error(`Nothing was sent. ${job.message}`);
  if (!job.matched) throw new Error('Nothing was sent. The message has left the queue.');
}
