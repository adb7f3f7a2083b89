WORKDIR /testbed
# The second repository is for collecting the agent's changes, whatever the agent does to the first.
RUN git init -q -b main --template= \
 && mkdir .git/info \
 && echo '* -text -filter -ident -working-tree-encoding' > .git/info/attributes \
 && git add -A -f \
 && git -c user.name=taskmine -c user.email=taskmine@example.invalid commit -q --allow-empty -m 'Start of the task' \
 && git config --system --add safe.directory '*' \
 && cp -al .git /opt/base.git
