import sys

from bandwatch.radio.driver_process import FLAG

if __name__ == "__main__":
    if sys.argv[1:] == [FLAG]:
        from bandwatch.radio.capture import serve

        serve()
    elif sys.argv[1:] == ["--warm-up"]:  # a bundle has no other way to run a module
        from bandwatch.warm_up import warm_up

        warm_up()
    else:
        from bandwatch.cli import main

        raise SystemExit(main())
