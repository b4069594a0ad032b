# Files a message into the folder that mailagent named, if it exists. No folder is ever created.
# Copy to /etc/dovecot/mailagent.sieve, then run: sievec /etc/dovecot/mailagent.sieve
require ["fileinto", "mailbox", "variables"];

if header :matches "X-Mailagent-Folder" "*" {
    set "folder" "${1}";

    # The header has "/" between levels, where a server may have ".". Sieve has no loop, so this covers six levels.
    set "dotted" "${folder}";
    if string :matches "${dotted}" "*/*" { set "dotted" "${1}.${2}"; }
    if string :matches "${dotted}" "*/*" { set "dotted" "${1}.${2}"; }
    if string :matches "${dotted}" "*/*" { set "dotted" "${1}.${2}"; }
    if string :matches "${dotted}" "*/*" { set "dotted" "${1}.${2}"; }
    if string :matches "${dotted}" "*/*" { set "dotted" "${1}.${2}"; }

    if mailboxexists "${folder}" {
        fileinto "${folder}";
    } elsif mailboxexists "${dotted}" {
        fileinto "${dotted}";
    } elsif mailboxexists "INBOX.${dotted}" {
        fileinto "INBOX.${dotted}";
    } elsif mailboxexists "INBOX/${folder}" {
        fileinto "INBOX/${folder}";
    }
}
