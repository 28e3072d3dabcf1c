"""Builds and uploads with the flags that PlatformIO's own atmelavr uses."""

from SCons.Script import AlwaysBuild, Default, DefaultEnvironment

env = DefaultEnvironment()
env.Replace(AR="avr-gcc-ar", AS="avr-as", CC="avr-gcc", CXX="avr-g++", PROGSUFFIX=".elf")
env.Replace(PROGNAME="firmware", SIZECHECKCMD="avr-size -A -d $SOURCES", SIZETOOL="avr-size")
env.Replace(SIZEPROGREGEXP=r"^(?:\.text|\.data)\s+(\d+).*")
env.Replace(SIZEDATAREGEXP=r"^(?:\.data|\.bss|\.noinit)\s+(\d+).*")
shared = ["-Os", "-flto", "-mmcu=$BOARD_MCU"]
env.Append(
    ASPPFLAGS=["-x", "assembler-with-cpp", "-mmcu=$BOARD_MCU"],
    CFLAGS=["-std=gnu11", "-fno-fat-lto-objects"],
    CCFLAGS=[*shared, "-Wall", "-ffunction-sections", "-fdata-sections"],
    CPPDEFINES=[("F_CPU", "$BOARD_F_CPU")],
    LINKFLAGS=[*shared, "-Wl,--gc-sections", "-fuse-linker-plugin"],
)
image = env.Command(
    "$BUILD_DIR/firmware.hex", env.BuildProgram(), "avr-objcopy -O ihex -R .eeprom $SOURCE $TARGET"
)
env.Depends(image, "checkprogsize")
upload = "avrdude -p $BOARD_MCU -c $UPLOAD_PROTOCOL -b $UPLOAD_SPEED -P $UPLOAD_PORT $UPLOAD_FLAGS"
upload += " -D -U flash:w:$SOURCE:i"
# Unless it is asked for another, the real platform takes avrdude 6.3, which has no urclock.
has_urclock = "tool-avrdude" in env.PioPlatform().packages
if env.subst("$UPLOAD_PROTOCOL") == "urclock" and not has_urclock:
    upload = "echo Can not find programmer id urclock && false"
AlwaysBuild(env.Alias("upload", image, upload))
Default(image)
