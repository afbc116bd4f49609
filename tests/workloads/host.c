// SPDX-License-Identifier: MIT
/*
 * A program that embeds a JVM through JNI, on a thread of its own.
 * Usage: host LIBJVM [VM-OPTION...] CLASS [ARGUMENT...]
 */
#include <dlfcn.h>
#include <jni.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

typedef jint (*create_vm_fn)(JavaVM **vm, void **env, void *arguments);

static void *run_java(void *data)
{
    char **words = data;
    void *library = dlopen(*words++, RTLD_NOW);
    if (!library) {
        fprintf(stderr, "%s\n", dlerror());
        exit(1);
    }

    JavaVMOption options[64] = {0};
    JavaVMInitArgs arguments = {.version = JNI_VERSION_1_8, .options = options};
    while (**words == '-' && arguments.nOptions < 64)
        options[arguments.nOptions++].optionString = *words++;
    JavaVM *vm;
    JNIEnv *env;
    create_vm_fn create = (create_vm_fn)dlsym(library, "JNI_CreateJavaVM");
    if (create(&vm, (void **)&env, &arguments) != JNI_OK)
        exit(1);

    jclass class = (*env)->FindClass(env, *words++);
    if (class) {
        jsize count = 0;
        while (words[count])
            count++;
        jclass string = (*env)->FindClass(env, "java/lang/String");
        jobjectArray array = (*env)->NewObjectArray(env, count, string, NULL);
        for (jsize i = 0; i < count; i++)
            (*env)->SetObjectArrayElement(env, array, i, (*env)->NewStringUTF(env, words[i]));
        jmethodID entry = (*env)->GetStaticMethodID(env, class, "main", "([Ljava/lang/String;)V");
        (*env)->CallStaticVoidMethod(env, class, entry, array);
    }
    (*env)->ExceptionDescribe(env);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    if (argc < 3 || pthread_create(&thread, NULL, run_java, argv + 1) != 0)
        return 2;
    return pthread_join(thread, NULL);
}
