// SPDX-License-Identifier: MIT
/* The native half of Scenes.java: Java calls C, which calls Java, which calls C. */
#include <jni.h>

JNIEXPORT void Java_Scenes_outer(JNIEnv *env, jclass scenes);
JNIEXPORT void Java_Scenes_inner(JNIEnv *env, jclass scenes);

static volatile unsigned long sink;

__attribute__((noinline)) static void burn(void)
{
    for (int i = 0; i < 20000; i++)
        sink = sink * 31 + 7;
}

__attribute__((noinline)) static void relay(JNIEnv *env, jclass scenes)
{
    volatile char room[600];
    room[0] = 1;
    burn();
    (*env)->CallStaticVoidMethod(env, scenes,
                                 (*env)->GetStaticMethodID(env, scenes, "callback", "()V"));
    sink += room[0];
}

JNIEXPORT void Java_Scenes_outer(JNIEnv *env, jclass scenes)
{
    relay(env, scenes);
    sink++;
}

JNIEXPORT void Java_Scenes_inner(JNIEnv *env, jclass scenes)
{
    (void)env, (void)scenes;
    burn();
    sink++;
}
