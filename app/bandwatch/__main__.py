import sys

from bandwatch.radio.driver_process import FLAG

if __name__ == "__main__":
    if sys.argv[1:] == [FLAG]:
        from bandwatch.radio.capture import serve

        serve()
    else:
        from bandwatch.cli import main

        raise SystemExit(main())
