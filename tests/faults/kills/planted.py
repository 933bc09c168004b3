"""Faults to plant in the daemon, each of which a scenario's checks must catch."""

import sqlite3
import time
from contextlib import closing

from ledger import backups, escalations
from ledger.conversations import Conversations
from ledger.database import Database
from resolver.conversation.conversation import Conversation
from resolver.types.blocker import Answer
from service.notify.phone import link


def an_answer_is_committed_before_its_precedent():
    add_answer = escalations.add_answer

    def commit_first(session, *arguments, **options):
        session.commit()
        time.sleep(0.02)
        return add_answer(session, *arguments, **options)

    escalations.add_answer = commit_first


def each_statement_is_committed_by_itself():
    Database._begin = lambda *_: None


def a_backup_is_written_under_its_final_name():
    def copy(source, destination, _make_room=None):
        with closing(sqlite3.connect(source)) as original, closing(sqlite3.connect(destination)) as target:
            original.backup(target, pages=10, progress=lambda *_: time.sleep(0.005))

    backups.copy_database = copy


def limits_are_kept_only_in_memory():
    kept = {}
    Conversations.get = lambda _, run: kept.setdefault(run, Conversation())
    Conversations.change = lambda self, run, _project, _now, edit, log=None: edit(self.get(run))


def a_replayed_press_approves_the_oldest_request():
    take_press = link.take_press

    async def take_any(event, sent, inbox):
        if not any(request.button_for(event.message) for request in sent.requests.values()):
            link.take_press = take_press
            await inbox.answer(next(inbox.notices()).id, Answer(answer="approve"))
        await take_press(event, sent, inbox)

    link.take_press = take_any
