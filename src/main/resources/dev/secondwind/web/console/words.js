// The API's names in plain English, with the tone of their badges. Every page takes its words from here.
import { badge, count, simpleName } from './dom.js';

export const ACTIONS = {
  REPLAY: ['Replay', 'replayed'], DISCARD: ['Discard', 'discarded'], RUN_NOW: ['Run now', 'run'], PARK: ['Park', 'parked'],
  IMPORT: ['Import', 'imported'], EXPORT: ['Export', 'exported'], PAUSE: ['Pause'], RESUME: ['Resume'], RELEASE: ['Release'],
};

export const JOB_STATES = {
  QUEUED: ['Waiting its turn'], RUNNING: ['Running', 'info'], DONE: ['Done', 'good'], CANCELLED: ['Cancelled'],
  STOPPED: ['Stopped after the trial', 'warn'], FAILED: ['Failed', 'bad'], INTERRUPTED: ['Interrupted', 'bad'],
};

// Where a message is, and the events that took it there.
export const STATUSES = {
  SENT: ['Sent', 'info'], SEND_FAILED: ['Sending failed', 'bad'], CONSUMED: ['Consumed', 'good'], FAILED: ['Failed', 'warn'],
  RETRY_SCHEDULED: ['Retry scheduled', 'warn'], RETRYING: ['Waiting retry', 'warn'], DEAD_LETTERED: ['Dead letter', 'bad'],
  REPLAYED: ['Replayed', 'info'], DISCARDED: ['Discarded'], RUN_NOW: ['Retried early', 'info'], BLOCKED: ['Waiting behind its key', 'warn'],
  NOT_CONSUME_YET: ['Not consumed yet'], NOT_ONLINE: ['Not being consumed', 'warn'], CONSUMED_BUT_FILTERED: ['Not routed here'],
  PULL: ['Waiting to be polled'], BOUND_LATER: ['Subscribed after it was sent'], UNKNOWN: ['Unknown'],
};

const REASONS = {
  exhausted: 'Out of attempts', fatal: 'Not worth retrying', rejected: 'Rejected by the listener', expired: 'Too old',
  oversized: 'Too large to retry', crashed: 'Crashes its consumer', operator: 'Parked by an operator',
  'broker:rejected': 'Rejected by a consumer', 'broker:expired': 'Expired in the queue', 'broker:maxlen': 'The queue was full',
  'broker:delivery_limit': 'Delivered too often',
};

// An instance of a later version may answer with a name that is not listed.
export const entry = (names, name) => names[name] ?? [name[0] + name.slice(1).toLowerCase().replaceAll('_', ' ')];
export const status = (names, name) => badge(...entry(names, name));

// A message can bring any text as its reason.
export const reasonName = reason => (Object.hasOwn(REASONS, reason) ? REASONS[reason] : reason);
export const causeName = ({ exception, reason, example, exceptionMessage }) =>
  simpleName(exception) || reasonName(reason) || (example ?? exceptionMessage).slice(0, 60) || 'Unknown cause';
export const consumersBadge = ({ paused, consumers }) => (paused ? badge(consumers ? 'Pause set, still consumed' : 'Paused', 'warn')
  : consumers == null ? badge('Consumers unknown') : consumers ? badge(count(consumers, 'consumer'), 'good') : badge('No consumer', 'warn'));
export const shortFrame = frame => frame.replace(/^(?:[a-z_]\w*\.)+(?=[A-Z])/, '');
