"""Debian's Arduino core, in place of the registry's framework-arduino-avr."""

from SCons.Script import DefaultEnvironment

ARDUINO = "/usr/share/arduino/hardware/arduino/avr"

env = DefaultEnvironment()
core = f"{ARDUINO}/cores/arduino"
env.Append(
    CXXFLAGS=["-std=gnu++11", "-fno-exceptions", "-fno-threadsafe-statics", "-fpermissive"],
    CPPDEFINES=[("ARDUINO", 10808), ("USB_VID", 0x2341), ("USB_PID", 0x8036), ("DECIMAL_DIG", 9)],
    CPPPATH=[core, f"{ARDUINO}/variants/{env.BoardConfig().get('build.variant')}"],
)
env.Prepend(LIBS=[env.BuildLibrary("$BUILD_DIR/FrameworkArduino", core)])
