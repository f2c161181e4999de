import gc

if __name__ == "__main__":
    gc.disable()  # Loading makes many objects and frees almost none.
    from schedtui_engine.processes.worker import main

    main()
