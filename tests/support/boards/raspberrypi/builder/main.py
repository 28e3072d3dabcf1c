"""As the real platform, it leaves a UF2 file, and needs a port for any upload but a custom one."""

from pathlib import Path

from SCons.Script import AlwaysBuild, DefaultEnvironment

env = DefaultEnvironment()
env.Replace(PROGNAME="firmware")


def build(target, source, env):
    Path(str(target[0])).write_bytes(b"UF2\n")


def find_port(target, source, env):
    env.AutodetectUploadPort()


image = env.Command("$BUILD_DIR/${PROGNAME}.uf2", [], build)
is_custom = env.subst("$UPLOAD_PROTOCOL") == "custom"
upload = env.VerboseAction("$UPLOADCMD" if is_custom else find_port, "Uploading")
AlwaysBuild(env.Alias("upload", image, upload))
