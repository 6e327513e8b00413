// The frame around the pages. Everything that a page shows follows from its address, so any link can be shared.
import { loadSession, page, session } from './api.js';
import { h, notice, paint } from './dom.js';
import { jobsPage, originalPage } from './jobs.js';
import { groupsPage, journalPage } from './journal.js';
import { messagePage } from './message.js';
import { overviewPage } from './overview.js';
import { deadLettersPage, retriesPage } from './queue.js';

const PAGES = {
  '': [overviewPage, '', 'deadletters'],
  dead: [deadLettersPage, '', 'deadletters'],
  retries: [retriesPage, '', 'deadletters'],
  message: [messagePage, '', 'deadletters'],
  jobs: [jobsPage, 'jobs', 'deadletters'],
  original: [originalPage, 'jobs', 'deadletters'],
  journal: [journalPage, 'journal', 'messages'],
  groups: [groupsPage, 'groups', 'messages'],
};
const SECTIONS = { '': 'Queues', jobs: 'Jobs and audit', journal: 'Find a message', groups: 'Diagnoses' };
const CLOSED = {
  deadletters: 'Expose the deadletters endpoint, and set management.endpoint.deadletters.access to read-only or unrestricted.',
  messages: 'This page needs the journal. Set secondwind.journal.enabled to true, expose the messages endpoint, and set management.endpoint.messages.access to read-only.',
};

const main = document.getElementById('view');
let current;

// A page's place on the screen. Its polls end when the user leaves it.
function newView() {
  const trouble = h('div');
  const root = h('div.page');
  const view = {
    root,
    title: text => (document.title = `${text} · Second Wind`),
    isOpen: () => current === view,
    async every(millis, work) {
      while (view.isOpen()) {
        try {
          if (!document.hidden) await work();
          if (trouble.dataset.from === work.name) paint(trouble);
        } catch (error) {
          trouble.dataset.from = work.name;
          paint(trouble, notice(`${error.message} What you see may be out of date.`, 'bad'));
        }
        await new Promise(resolve => setTimeout(resolve, millis));
      }
    },
  };
  paint(main, trouble, root);
  return (current = view);
}

async function route() {
  const [, name, search] = location.hash.match(/^(?:#\/?)?([^?]*)\??(.*)$/);
  const [show, section, endpoint] = Object.hasOwn(PAGES, name) ? PAGES[name] : PAGES[''];
  paint(document.getElementById('sections'), Object.entries(SECTIONS).map(([key, label]) =>
    h('a', { href: page(key), 'aria-current': key === section && 'page' }, label)));
  document.querySelector('dialog')?.close();
  const view = newView();
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
  try {
    if (session[endpoint]) await show(view, Object.fromEntries(new URLSearchParams(search)));
    else paint(view.root, notice(CLOSED[endpoint]));
  } catch (error) {
    view.root.append(notice(error.message, 'bad'));
  }
}

function setUpTheme() {
  const toggle = document.getElementById('theme');
  let dark = (localStorage.getItem('secondwind.dark') ?? String(matchMedia('(prefers-color-scheme: dark)').matches)) === 'true';
  const apply = () => {
    document.documentElement.dataset.theme = dark ? 'dark' : 'light';
    toggle.textContent = dark ? 'Light theme' : 'Dark theme';
  };
  toggle.addEventListener('click', () => {
    dark = !dark;
    localStorage.setItem('secondwind.dark', dark);
    apply();
  });
  apply();
}

addEventListener('keydown', event => {
  const search = document.querySelector('input[type=search]');
  if (event.key === '/' && search && !event.target.closest('input, textarea, dialog')) {
    event.preventDefault();
    search.focus();
  }
});

setUpTheme();
try {
  await loadSession();
  document.getElementById('application').textContent = session.application;
  Object.assign(document.getElementById('access'), session.writable
    ? { hidden: !session.user, textContent: session.user }
    : { hidden: false, textContent: 'Read-only', title: 'Changes need the access "unrestricted" on the deadletters and secondwind endpoints' });
  addEventListener('hashchange', route);
  route();
} catch (error) {
  paint(main, notice(error.message, 'bad'));
}
