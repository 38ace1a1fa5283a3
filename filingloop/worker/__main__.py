import gc

# Here, so that it holds from the first import on, in the worker and in each child that it spawns. Imports and parsed
# filings are mostly objects that stay, which the collector would go through again and again.
gc.set_threshold(200_000)

from filingloop.worker.process import main  # noqa: E402

if __name__ == "__main__":
    main()
