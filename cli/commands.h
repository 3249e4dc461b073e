/* The subcommands, one file each. argv[0] is the subcommand's name; each gives the exit status. */
#pragma once

int command_render(int argc, char **argv);
