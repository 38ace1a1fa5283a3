"""Labelling pages. A task's page, what it pre-fills and how its results are read are one module."""

from filingloop.annotation.pages import answers, relevance, texts
from filingloop.annotation.pages.card import Page
from filingloop.schemas.model import Task

PAGES: dict[Task, Page] = {
    Task.READ: answers.PAGE,
    Task.RANK: relevance.PAGE,
    Task.CLASSIFY: texts.CLASSES,
    Task.SCORE: texts.SCORE,
    Task.TAG: texts.TAGS,
}
