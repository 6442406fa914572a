# shellcheck shell=bash
# Every applet, in /bin.

fill_layer() {
  local applet
  unpack_debs busybox-static
  for applet in $(bin/busybox --list); do [[ -e bin/$applet ]] || ln -s busybox "bin/$applet"; done
  add_users_and_folders
}
